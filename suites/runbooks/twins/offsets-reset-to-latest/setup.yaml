cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {count: 10}
  - consume: {group: billing, count: 6}
after:
  - expect: {leader: 1}
