name: kafka-19690
title: A write that meets the abort of its transaction gets an error that the producer can recover from
description: The transaction times out after the coordinator has verified the write. With the bug the error is INVALID_TXN_STATE, which is fatal.
tags: [regressions]
bug: {ticket: KAFKA-19690, releases: ["<3.9.2", ">=4.0, <4.0.2", "4.1.0"]}
cluster: {brokers: 2}
topics:
  __transaction_state: {replicas: [1, 2]}
  orders: {replicas: [2]}
steps:
  - producer: {name: shop, protocol: 1, timeout: 1s}
  - hold: {response: AddPartitionsToTxn, from: 2, for: 3s}
  - produce: {producer: shop, topic: orders, value: O1}
    expect: {result: INVALID_PRODUCER_EPOCH}
