name: power-cut-rack
title: A rack loses power with its controller, and the other two go on
tags: [power, racks, quorum]
claims:
  - id: rack-may-lose-power
    text: With a replica and a controller in each of three racks, one rack can lose power with no record lost.
    source: Kafka documentation, Application vs. OS Flush Management
cluster:
  controllers: 3
  racks: {a: [1, c1], b: [2, c2], c: [3, c3]}
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2]}
  - power_off: rack:a
    expect: {leader: 2, isr: [2, 3], leo: {1: 0}}
  - produce: {value: O3}
    expect: {result: ok, claim: rack-may-lose-power}
  - start: rack:a
    expect: {isr: [1, 2, 3], readable: [O1, O2, O3], lost: [], claim: rack-may-lose-power}
