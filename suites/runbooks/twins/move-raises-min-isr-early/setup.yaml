cluster: {brokers: 2}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
after:
  - expect: {isr: [1, 2], lost: []}
