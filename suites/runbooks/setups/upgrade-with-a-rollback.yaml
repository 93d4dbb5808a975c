cluster: {brokers: 3, controllers: combined, kafka: 3.9.2}
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: before}
    expect: {result: ok}
after:
  - produce: {value: after}
    expect: {result: ok, isr: [1, 2, 3], readable: [before, after]}
  - alter: {topic: orders, config: {min.insync.replicas: 3}}
  - stop: 3
    note: Only a finalized cluster has an ELR.
    expect: {elr: [3]}
