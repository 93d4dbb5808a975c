name: stale-follower-watermark
title: A follower that truncates and has nothing to copy keeps its old high watermark
tags: [high-watermark, truncation]
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - cut: {from: 3, to: 1, traffic: replication}
  - produce: {value: O1, acks: 1}
    note: Broker 2 copies it. Broker 3 holds the high watermark at 0.
    settle: false
  - cut: {from: 2, to: 1, traffic: replication}
    settle: false
  - produce: {value: O2, acks: 1}
    settle: false
  - stop: 1
    expect: {leader: 2, hw: 1, readable: [O1]}
  - heal: all
  - start: 1
    note: Broker 1 truncates O2, and ignores the high watermark in that answer. No later answer repeats it.
    expect: {isr: [1, 2, 3], hw: 1, leo: {1: 1}}
  - alter: {topic: orders, config: {min.insync.replicas: 3}}
  - stop: 2
    note: From 3.7 the high watermark cannot rise below min ISR, so O1, which consumers have read, may be hidden again.
    expect: {leader: 1, hw: {min: 0, max: 1}}
