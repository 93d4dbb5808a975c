name: kafka-19497
title: A controller restarts after a topic was deleted and min.insync.replicas was changed
description: With the bug, it clears the ELR of the deleted topic as it replays its log, fails on that, and exits.
tags: [regressions]
bug: {ticket: KAFKA-19497, releases: ">=4.0.1, <4.2"}
requires: {kafka: ">=4.0"}
cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - alter: {features: {eligible.leader.replicas.version: 1}}
  - create_topic: {name: scratch, replicas: [1]}
  - delete_topic: scratch
  - alter: {cluster: true, config: {min.insync.replicas: 2}}
  - roll: {nodes: c1}
    expect: {result: ok, exited: []}
