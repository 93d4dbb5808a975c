name: kafka-16234
title: A replica on a failed disk is not made again on another
description: With the bug, the broker takes it for a replica of a new topic, and gives it an empty log on the good disk.
tags: [regressions]
bug: {ticket: KAFKA-16234, releases: "3.7.0"}
cluster: {brokers: 2, disks: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - produce: {value: O1}
  - fail_disk: {broker: 1, topic: orders, partition: 0}
    id: failure
  - wait: 2s
    expect:
      - log: {node: 1, matches: "Created log for partition orders-0", count: 0}
        since: failure
      - {leader: 2, isr: [2]}
