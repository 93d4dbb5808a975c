cluster: {brokers: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - stop: 2
  - produce: {value: O1}
  - kill: 1
after:
  - expect: {isr: [1, 2], lost: []}
