cluster: {brokers: 1, controllers: combined, kafka: 3.9.2}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
after:
  - expect: {leader: 1, lost: []}
allow: [outage]
