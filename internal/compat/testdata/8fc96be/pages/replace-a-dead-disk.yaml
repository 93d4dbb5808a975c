topics:
  orders:
    replicas: [2, 3, 1]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - fail_disk: {broker: 2, topic: orders}
    expect: {exited: [2], isr: [1, 3]}
after:
  - produce: {value: O2}
    expect: {result: ok, leader: 2, isr: [1, 2, 3], readable: [O1, O2]}
