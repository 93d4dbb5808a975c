name: kafka-16386
title: A transactional write that cannot be verified gets an error that old clients retry
description: The leader cannot reach the coordinator. With the bug it answers NETWORK_EXCEPTION.
tags: [regressions]
bug: {ticket: KAFKA-16386, releases: ["<3.6.2", "3.7.0"]}
cluster:
  brokers: 2
  config: {transaction.state.log.replication.factor: 1, transaction.state.log.min.isr: 1}
topics:
  __transaction_state: {replicas: [1]}
  orders: {replicas: [2]}
steps:
  - producer: {name: shop, protocol: 1}
  - hold: {request: Produce, client: shop}
  - produce: {producer: shop, topic: orders, value: O1}
    expect: {result: no_reply}
  - kill: 1
    settle: false
  - release: all
    expect: {result: NOT_ENOUGH_REPLICAS}
  - start: 1
  - abort: shop
