name: late-abort-loses-write
title: A late abort loses a committed write
tags: [transactions]
claims:
  - id: lost
    text: Under protocol 1, an abort that arrives late aborts the first half of the next transaction, whose commit is acknowledged all the same (KAFKA-17754).
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
  payments: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 1}
  - produce: {producer: pay, topic: orders, value: a}
  - hold: {request: EndTxn, client: pay}
  - abort: pay
    expect: {result: no_reply}
  - abort: pay
  - produce: {producer: pay, topic: orders, value: b}
  - release: all
    expect: {result: ok}
  - produce: {producer: pay, topic: payments, value: c}
  - commit: pay
    expect:
      - {topic: orders, committed: [], claim: lost}
      - {topic: payments, committed: [c], violates: [no-loss, atomic-transaction], claim: lost}
