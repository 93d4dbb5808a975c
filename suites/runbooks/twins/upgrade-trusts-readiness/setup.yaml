cluster: {brokers: 2, kafka: 3.9.2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - produce: {value: O1}
after:
  - expect: {isr: [1, 2], lost: []}
