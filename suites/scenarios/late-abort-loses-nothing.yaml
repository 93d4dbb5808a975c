name: late-abort-loses-nothing
title: Under protocol 2 a late abort loses nothing
tags: [transactions]
claims:
  - id: fenced
    text: Under protocol 2, a transaction is committed whole although an earlier abort arrives in its middle (KIP-890).
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
  payments: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 2}
  - produce: {producer: pay, topic: orders, value: a}
  - hold: {request: EndTxn, client: pay}
  - abort: pay
    expect: {result: no_reply}
  - abort: pay
  - produce: {producer: pay, topic: orders, value: b}
  - release: all
    expect: {result: PRODUCER_FENCED, claim: fenced}
  - produce: {producer: pay, topic: payments, value: c}
  - commit: pay
    expect:
      - {topic: orders, committed: [b], claim: fenced}
      - {topic: payments, committed: [c], violates: [], claim: fenced}
