name: rolling-upgrade
title: A rolling upgrade from Kafka 3.9 under load loses nothing, and leaves ELR off
tags: [roll, load, versions]
claims:
  - id: nothing-lost
    text: Upgrading one node at a time from 3.9 costs an idempotent acks=all producer no record.
  - id: elr-stays-off
    text: An upgraded cluster does not get eligible leader replicas by itself.
    source: KIP-966, Eligible Leader Replicas
cluster:
  brokers: 3
  kafka: "3.9"
topics:
  orders:
    assignment: [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: before, partition: all}
  - load: {name: orders, rate: 60, idempotent: true}
  - roll: {nodes: c1, to: current}
  - roll: {to: current}
    expect: {isr_size: 3, readable: [before]}
  - load: {stop: orders}
    expect: {load: orders, results: {ok: {min: 1}}, lost: 0, duplicated: 0, reordered: 0, claim: nothing-lost}
  - stop: [2, 3]
    expect: {isr: [1], elr: [], claim: elr-stays-off}
