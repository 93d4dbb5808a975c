cluster: {brokers: 3, kafka: 3.9.2}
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
  - stop: 3
  - stop: 2
    note: Only a finalized cluster has an ELR.
    expect: {elr: [2]}
