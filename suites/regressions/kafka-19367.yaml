name: kafka-19367
title: A transaction that its coordinator aborts raises the producer's epoch once
description: With the bug the epoch is raised twice, which overflows at the last epoch. The model holds the coordinator's epoch against its own.
tags: [regressions]
bug: {ticket: KAFKA-19367, releases: "4.0.0"}
cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - producer: {name: old, transactional_id: shop}
  - produce: {producer: old, value: O1}
  - producer: {name: new, transactional_id: shop}
    expect: {result: ok, lso: 2, committed: []}
