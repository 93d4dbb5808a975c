name: late-commit-tears-abort
title: A late commit tears a transaction that is aborted
tags: [transactions]
claims:
  - id: torn
    text: Under protocol 1, a commit that arrives late commits the first half of the next transaction, and its abort takes only the rest (KAFKA-17754).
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
  - produce: {producer: pay, topic: payments, value: c}
  - abort: pay
    expect:
      - {topic: orders, committed: [a, b], claim: torn}
      - {topic: payments, committed: [], violates: [no-aborted-read, atomic-transaction], claim: torn}
