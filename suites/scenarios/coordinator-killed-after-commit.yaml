name: coordinator-killed-after-commit
title: The next coordinator finishes an acknowledged commit
tags: [transactions, failover]
claims:
  - id: early
    text: A commit is acknowledged before its markers are written, so for a time only part of it is readable.
  - id: finished
    text: The next coordinator writes every marker, also the one that is there already.
cluster:
  brokers: 4
topics:
  __transaction_state: {replicas: [1, 2, 3]}
  orders: {replicas: [2, 3]}
  payments: {replicas: [3, 4], config: {min.insync.replicas: 2}}
steps:
  - producer: pay
  - produce: {producer: pay, topic: orders, value: order}
  - produce: {producer: pay, topic: payments, value: payment}
  - kill: 4
  - commit: pay
    expect:
      - {topic: orders, hw: 2, committed: [order], claim: early}
      - {topic: payments, hw: 1, committed: [], claim: early}
  - kill: txn:pay
    expect: {topic: orders, hw: 3, claim: finished}
  - start: 4
    expect: {topic: payments, committed: [payment], violates: [], claim: finished}
