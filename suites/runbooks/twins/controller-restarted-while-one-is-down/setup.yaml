cluster: {brokers: 1, controllers: 3}
topics:
  orders: {replicas: [1]}
steps:
  - stop: c3
after:
  - expect: {leader: 1, voters: [c1, c2, c3]}
