topics:
  orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}
steps:
  - produce: {value: O1}
after:
  - expect: {isr: [1, 2, 3], lost: []}
