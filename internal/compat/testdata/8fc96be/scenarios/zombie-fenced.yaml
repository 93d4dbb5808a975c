name: zombie-fenced
title: A new producer fences the one before it
tags: [transactions]
claims:
  - id: aborted
    text: Starting a producer aborts the transaction that an earlier one with its id has left open.
  - id: fenced
    text: The earlier producer can then neither write nor commit.
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
steps:
  - producer: {name: zombie, transactional_id: pay}
  - produce: {producer: zombie, value: stale}
    expect: {hw: 1, lso: 0}
  - producer: {name: heir, transactional_id: pay}
    expect: {hw: 2, lso: 2, committed: [], claim: aborted}
  - produce: {producer: zombie, value: late}
    expect: {result: INVALID_PRODUCER_EPOCH, claim: fenced}
  - commit: zombie
    expect: {result: PRODUCER_FENCED, claim: fenced}
  - produce: {producer: heir, value: fresh}
  - commit: heir
    expect: {readable: [stale, fresh], committed: [fresh], violates: []}
