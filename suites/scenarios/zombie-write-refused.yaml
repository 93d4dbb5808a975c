name: zombie-write-refused
title: A partition refuses a zombie by its epoch alone
tags: [transactions]
claims:
  - id: stale
    text: Once a partition has seen a producer's new epoch, it refuses the old one without asking the coordinator.
cluster:
  brokers: 1
  config: {transaction.partition.verification.enable: false}
topics:
  orders: {replicas: [1]}
steps:
  - producer: {name: old, transactional_id: pay, protocol: 1}
  - produce: {producer: old, value: a}
  - producer: {name: new, transactional_id: pay, protocol: 1}
  - produce: {producer: old, value: zombie}
    expect: {result: INVALID_PRODUCER_EPOCH, hw: 2, lso: 2, claim: stale}
