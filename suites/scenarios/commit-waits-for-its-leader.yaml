name: commit-waits-for-its-leader
title: A commit reaches a partition that had no leader
tags: [transactions, failover]
claims:
  - id: waits
    text: The next transaction cannot begin while a marker is outstanding.
    verdict: [{when: {kafka: ">=4.3"}, verdict: refuted}]
  - id: finished
    text: The marker is written once the partition has a leader again.
    verdict: [{when: {kafka: ">=4.3"}, verdict: refuted}]
cluster:
  brokers: 3
  config: {transaction.state.log.replication.factor: 2}
topics:
  __transaction_state: {replicas: [1, 2]}
  orders: {replicas: [2]}
  payments: {replicas: [3]}
steps:
  - producer: pay
  - produce: {producer: pay, topic: payments, value: payment}
  - kill: 3
  - commit: pay
  - produce: {producer: pay, topic: orders, value: next, timeout: 1s}
    expect: {result: CONCURRENT_TRANSACTIONS, claim: waits}
  - start: 3
    note: From 4.3 the coordinator has dropped the marker, so a transaction that was committed hangs.
    expect:
      - {topic: payments, committed: [payment], claim: finished}
      - {topic: payments, lso: 0, violates: [no-hanging-transaction], when: {kafka: ">=4.3"}}
