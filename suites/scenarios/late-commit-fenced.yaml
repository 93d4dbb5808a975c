name: late-commit-fenced
title: Protocol 2 fences a late commit
tags: [transactions]
claims:
  - id: fenced
    text: Under protocol 2, a commit that arrives late is refused, and the next transaction can be aborted (KIP-890).
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
  payments: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 2}
  - produce: {producer: pay, topic: orders, value: a}
  - hold: {request: EndTxn, client: pay}
  - commit: pay
    expect: {result: no_reply}
  - commit: pay
  - produce: {producer: pay, topic: orders, value: b}
  - release: all
    expect: {result: PRODUCER_FENCED, claim: fenced}
  - abort: pay
    expect: {topic: orders, committed: [a], violates: [], claim: fenced}
