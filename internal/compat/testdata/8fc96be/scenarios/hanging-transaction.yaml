name: hanging-transaction
title: A late write hangs a partition when verification is off
tags: [transactions]
claims:
  - id: verified
    text: A leader that asks the coordinator refuses a write whose transaction has ended.
  - id: hangs
    text: Without that check the write opens a transaction which no coordinator knows, and which holds every later record back.
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 1}
  - hold: {request: Produce, client: pay}
  - produce: {producer: pay, value: refused}
    expect: {result: no_reply}
  - abort: pay
  - release: all
    expect: {result: INVALID_TXN_STATE, hw: 1, lso: 1, claim: verified}
  - alter: {cluster: true, config: {transaction.partition.verification.enable: false}}
  - producer: {name: pay, protocol: 1}
  - hold: {request: Produce, client: pay}
  - produce: {producer: pay, value: late}
    expect: {result: no_reply}
  - abort: pay
  - release: all
    expect: {result: ok}
  - produce: {value: stuck}
    expect: {hw: 4, lso: 2, committed: [], violates: [no-hanging-transaction], claim: hangs}
