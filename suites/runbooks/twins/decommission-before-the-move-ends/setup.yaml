cluster: {brokers: 2}
topics:
  orders: {replicas: [2]}
steps:
  - produce: {value: O1}
after:
  - expect: {drained: 2, lost: []}
