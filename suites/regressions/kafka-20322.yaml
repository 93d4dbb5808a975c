name: kafka-20322
title: A commit reaches a broker that is not upgraded yet
description: The coordinator is upgraded, and the partition's leader is not. With the bug, the marker never arrives.
tags: [regressions]
bug: {ticket: KAFKA-20322, releases: "4.2.0"}
cluster:
  brokers: 2
  kafka: "3.9"
  config: {transaction.state.log.replication.factor: 1, transaction.state.log.min.isr: 1}
topics:
  __transaction_state: {replicas: [1]}
  orders: {replicas: [2]}
steps:
  - roll: {nodes: 1, to: current}
  - producer: {name: shop, protocol: 1}
  - produce: {producer: shop, topic: orders, value: O1}
  - commit: shop
    expect: {topic: orders, committed: [O1]}
