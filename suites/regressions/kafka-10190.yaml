name: kafka-10190
title: A cluster-wide throttle slows a move
description: With the bug, the setting is accepted, but only a rate that is set for one broker has any effect.
tags: [regressions]
bug: {ticket: KAFKA-10190, releases: "<3.9"}
cluster: {brokers: 2}
topics:
  orders:
    replicas: [1]
    config: {leader.replication.throttled.replicas: "*", follower.replication.throttled.replicas: "*"}
steps:
  - produce: {count: 9, size: 100KB}
  - produce: {count: 9, size: 100KB}
  - produce: {count: 9, size: 100KB}
  - produce: {count: 9, size: 100KB}
  - alter: {cluster: true, config: {leader.replication.throttled.rate: 10000, follower.replication.throttled.rate: 10000}}
  - reassign: {replicas: [1, 2]}
    settle: false
  - wait: 3s
    expect: {adding: [2]}
  - alter: {cluster: true, unset: [leader.replication.throttled.rate, follower.replication.throttled.rate]}
