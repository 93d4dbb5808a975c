name: moved-between-disks
title: A replica outlasts a move to another disk, and the loss of its index
tags: [disks]
requires: {kafka: ">=3.7.1"}
claims:
  - id: move-keeps-the-leader
    text: A move between disks changes neither the leader nor the ISR, and keeps every record.
  - id: index-is-rebuilt
    text: A broker makes a missing offset index again as it starts.
cluster:
  brokers: 2
  disks: 2
topics:
  orders:
    replicas: [1, 2]
    config: {flush.messages: 1}
steps:
  - produce: {values: [O1, O2]}
  - move_disk: {broker: 1}
    expect: {leader: 1, isr: [1, 2], readable: [O1, O2], claim: move-keeps-the-leader}
  - produce: {value: O3}
  - stop: 2
  - power_off: 1
  - damage: {broker: 1, file: index}
  - start: 1
    expect: {leader: 1, readable: [O1, O2, O3], claim: index-is-rebuilt}
  - start: 2
    expect: {healthy: true}
