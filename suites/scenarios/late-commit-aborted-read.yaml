name: late-commit-aborted-read
title: A late commit makes an aborted record readable
tags: [transactions]
claims:
  - id: aborted-read
    text: Under protocol 1, a commit that arrives late commits the next transaction, which its producer then cannot abort (KAFKA-17754).
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
  payments: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 1}
  - produce: {producer: pay, topic: orders, value: a}
  - hold: {request: EndTxn, client: pay}
  - commit: pay
    expect: {result: no_reply}
  - commit: pay
  - produce: {producer: pay, topic: orders, value: b}
  - release: all
    expect: {result: ok}
  - abort: pay
    expect: {result: INVALID_TXN_STATE, topic: orders, committed: [a, b], violates: [no-aborted-read], claim: aborted-read}
