name: not-enough-replicas-full-isr
title: NOT_ENOUGH_REPLICAS with a full ISR
tags: [transactions]
claims:
  - id: misleading
    text: A leader that cannot have a transaction's first write checked by its coordinator answers NOT_ENOUGH_REPLICAS, although its own ISR is full.
  - id: no-commit
    text: A coordinator whose own log is below min ISR cannot take a commit.
cluster:
  brokers: 3
  config: {transaction.state.log.replication.factor: 2}
topics:
  __transaction_state: {replicas: [2, 3]}
  orders: {replicas: [1]}
steps:
  - producer: {name: pay, protocol: 1}
  - drop: {request: Produce, client: pay}
  - produce: {producer: pay, value: dropped}
    expect: {result: no_reply}
  - kill: 3
  - commit: pay
    expect: {result: COORDINATOR_NOT_AVAILABLE, claim: no-commit}
  - start: 3
  - producer: {name: pay, protocol: 1}
  - hold: {request: Produce, client: pay}
  - produce: {producer: pay, value: first}
    expect: {result: no_reply}
  - kill: [2, 3]
  - release: all
    expect: {result: NOT_ENOUGH_REPLICAS, isr: [1], claim: misleading}
  - produce: {value: plain}
    expect: {result: ok}
  - start: [2, 3]
  - abort: pay
