title: Kafka 4.4 writes each kind of metadata record
cluster: {brokers: 3, disks: 2, quorum: dynamic}
topics:
  orders: {replicas: [1, 2], config: {min.insync.replicas: 2}}
  scratch: {replicas: [1]}
steps:
  - alter: {topic: orders, config: {retention.ms: 60000}}
  - alter: {topic: orders, unset: [retention.ms]}
  - alter: {broker: 1, config: {background.threads: 3}}
  - alter: {cluster: true, config: {log.retention.ms: 70000}}
  - quota: {client: pay, produce: 1000}
  - quota: {client: pay}
  - delete_topic: scratch
  - reassign: {topic: orders, replicas: [1, 3]}
  - stop: 2
  - unregister: 2
  - stop: 3
  - alter: {topic: orders, config: {min.insync.replicas: 1}}
  - start: 3
  - stop: 1
  - add_controller: c2
