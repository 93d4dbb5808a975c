name: one-disk-of-two
title: A failed disk takes only its own replicas offline
tags: [disks]
requires: {kafka: ">=3.7"}
claims:
  - id: broker-outlives-a-disk
    text: When one of a broker's disks fails, its partitions fail over and the broker stays in the cluster.
    source: KIP-858, Handle JBOD broker disk failure in KRaft
cluster:
  brokers: 2
  disks: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {topic: orders, value: O1}
  - fail_disk: {broker: 1, topic: orders}
    expect: {leader: 2, isr: [2], fenced: [], exited: [], claim: broker-outlives-a-disk}
  - produce: {topic: orders, value: O2, via: 1}
    expect: {result: KAFKA_STORAGE_ERROR}
  - create_topic: {name: audit, replicas: [1]}
  - produce: {topic: audit, value: A1}
    expect: {result: ok, leader: 1, claim: broker-outlives-a-disk}
  - stop: 2
  - elect: {type: unclean, topic: orders}
    expect: {result: ELIGIBLE_LEADERS_NOT_AVAILABLE, leader: none}
  - start: 2
  - roll: {nodes: 1}
    note: A restart does not mend the disk.
    expect: {topic: orders, isr: [2]}
  - delete_topic: audit
  - stop: 1
  - replace: 1
  - start: 1
    expect: {isr: [1, 2], readable: [O1], lost: []}
