name: late-commit-cannot-tear
title: Under protocol 2 a late commit tears nothing
tags: [transactions]
claims:
  - id: fenced
    text: Under protocol 2, a transaction is aborted whole although an earlier commit arrives in its middle (KIP-890).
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
  - produce: {producer: pay, topic: payments, value: c}
  - abort: pay
    expect:
      - {topic: orders, committed: [a], claim: fenced}
      - {topic: payments, committed: [], violates: [], claim: fenced}
