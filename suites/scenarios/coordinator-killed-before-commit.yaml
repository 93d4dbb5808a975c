name: coordinator-killed-before-commit
title: A transaction outlives its coordinator
tags: [transactions, failover]
claims:
  - id: survives
    text: The next coordinator knows the open transaction from its log, and commits it whole.
cluster:
  brokers: 3
topics:
  __transaction_state: {replicas: [1, 2, 3]}
  orders: {replicas: [2, 3, 1]}
  payments: {replicas: [1, 3, 2]}
steps:
  - producer: pay
  - produce: {producer: pay, topic: orders, value: order}
  - produce: {producer: pay, topic: payments, value: payment}
  - kill: txn:pay
    expect:
      - {topic: __transaction_state, leader: 2}
      - {topic: orders, lso: 0, committed: []}
  - commit: pay
    expect:
      - {topic: orders, committed: [order], claim: survives}
      - {topic: payments, committed: [payment], violates: [], claim: survives}
