name: kafka-20832
title: A new topic cannot be put on a cordoned broker
description: With the bug, the controller heeds a cordon only where it places the replicas itself.
tags: [regressions]
bug: {ticket: KAFKA-20832, releases: ">=4.3, <4.3.2"}
requires: {kafka: ">=4.3"}
cluster: {brokers: 2}
topics:
  orders: {replicas: [1]}
steps:
  - alter: {broker: 2, config: {cordoned.log.dirs: "*"}}
  - wait: 1s
    note: A heartbeat tells the controller of the cordon.
  - create_topic: {name: payments, replicas: [2]}
    expect: {result: INVALID_REPLICA_ASSIGNMENT}
