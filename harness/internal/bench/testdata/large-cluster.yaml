name: large-cluster
title: Twelve brokers and a thousand partitions lose a rack
cluster:
  racks: {a: [1, 2, 3, 4], b: [5, 6, 7, 8], c: [9, 10, 11, 12]}
topics:
  events: {partitions: 1000, replication_factor: 3, config: {min.insync.replicas: 2}}
steps:
  - produce: {partition: all, value: before}
    expect: {result: ok, racks: 3, isr_size: 3, hw: 1}
  - kill: rack:c
    expect: {isr_size: 2, fenced: [9, 10, 11, 12]}
  - produce: {partition: all, value: after}
    expect: {result: ok, hw: 2}
