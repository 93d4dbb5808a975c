name: transaction-timeout
title: The coordinator aborts a transaction at its timeout
tags: [transactions]
claims:
  - id: aborted
    text: A transaction that outlives its timeout is aborted, which frees the last stable offset.
  - id: fenced
    text: Its producer cannot write to it any more.
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 1, timeout: 4s}
  - produce: {producer: pay, value: slow}
    expect: {lso: 0}
  - wait: 5s
    expect: {hw: 2, lso: 2, committed: [], claim: aborted}
  - produce: {producer: pay, value: late}
    expect: {result: INVALID_PRODUCER_EPOCH, claim: fenced}
  - commit: pay
    expect: {result: PRODUCER_FENCED, committed: [], claim: fenced}
