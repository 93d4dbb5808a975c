name: kafka-19163
title: A group whose only offsets are in an open transaction is not deleted
description: With the bug, the check for expired offsets deletes the group, and the commit is lost.
tags: [regressions]
bug: {ticket: KAFKA-19163, releases: "4.0.0"}
cluster:
  brokers: 1
  config: {offsets.retention.check.interval.ms: 200}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
  - producer: copy
  - consume: {group: billing, producer: copy}
  - wait: 1s
  - commit: copy
    expect: {group: billing, offset: 1}
