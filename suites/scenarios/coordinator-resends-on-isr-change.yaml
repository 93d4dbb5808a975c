name: coordinator-resends-on-isr-change
title: A change to its own ISR makes an old coordinator write markers again
tags: [transactions]
description: The transaction stays decided because one of its partitions has no leader. From 4.3 a coordinator does not wait for that.
requires: {kafka: "<4.3"}
claims:
  - id: harmless
    text: A repeated marker takes an offset, and changes nothing that a consumer reads.
cluster:
  brokers: 4
topics:
  __transaction_state: {replicas: [1, 2, 3]}
  orders: {replicas: [1]}
  payments: {replicas: [4]}
steps:
  - producer: pay
  - produce: {producer: pay, topic: orders, value: order}
  - produce: {producer: pay, topic: payments, value: payment}
  - kill: 4
  - commit: pay
    expect: {topic: orders, hw: 2}
  - kill: 3
    expect:
      - {topic: orders, committed: [order], claim: harmless}
      - {topic: orders, hw: 3, when: {kafka: "<3.8"}}
      - {topic: orders, hw: 2, when: {kafka: ">=3.8"}}
  - start: 4
    expect: {topic: payments, leader: 4}
