name: kafka-19522
title: The last known leader is not elected while it is fenced
description: Both replicas crash, and the last leader is down again when the other returns. With the bug, the dead broker is made the leader.
tags: [regressions]
bug: {ticket: KAFKA-19522, releases: ">=4.0, <4.1"}
requires: {kafka: ">=4.0"}
cluster: {brokers: 2}
topics:
  orders: {replicas: [1, 2], config: {min.insync.replicas: 2}}
steps:
  - alter: {features: {eligible.leader.replicas.version: 1}}
  - produce: {value: O1}
  - kill: 2
  - kill: 1
  - start: 1
  - kill: 1
  - start: 2
    expect: {leader: none}
