name: kafka-20734
title: A transaction's commit reaches a partition that had no leader, so that its consumers go on
description: With the bug, the coordinator takes the partition for deleted and drops its marker, so read_committed consumers stop there.
tags: [regressions]
bug: {ticket: KAFKA-20734, releases: ">=4.3"}
cluster:
  brokers: 2
  config: {transaction.state.log.replication.factor: 1, transaction.state.log.min.isr: 1}
topics:
  __transaction_state: {replicas: [1]}
  orders: {replicas: [2]}
steps:
  - producer: shop
  - produce: {producer: shop, topic: orders, value: O1}
  - kill: 2
  - commit: shop
  - start: 2
    expect: {topic: orders, committed: [O1]}
