name: kafka-16082
title: A crash during a move between disks does not take the sound disk offline
description: The controller has the new disk, and the old one is lost. With the bug, the broker cannot put the copy in its place.
tags: [regressions]
bug: {ticket: KAFKA-16082, releases: "3.7.0"}
requires: {kafka: ">=3.7"}
cluster: {brokers: 2, disks: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - produce: {value: O1}
  - move_disk: {broker: 2, disk: 1}
  - hold: {response: AssignReplicasToDirs, from: 2}
  - move_disk: {broker: 2, disk: 2}
    settle: false
  - wait: 2s
  - kill: 2
  - release: all
  - replace: 2
    disk: 1
  - start: 2
  - produce: {value: O2}
  - wait: 2s
    expect: {isr: [1, 2], log: {node: 2, matches: Stopping serving replicas in dir, count: 0}}
