name: unclean-election-off
title: Without unclean election, a partition waits offline for its last in-sync replica
tags: [election]
claims:
  - id: stays-offline
    text: With unclean election off, a replica outside the ISR is not elected, and the partition stays offline.
  - id: nothing-lost
    text: When the last in-sync replica returns, every committed record is still there.
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {value: O1}
  - cut: {from: 2, traffic: controller}
    note: Broker 2 is fenced, and leaves the ISR.
    expect: {isr: [1]}
  - cut: {from: 2, to: 1, traffic: replication}
  - produce: {value: O2}
    expect: {result: ok, leo: {1: 2, 2: 1}}
  - stop: 1
  - heal: all
    expect: {fenced: [1], leader: none, claim: stays-offline}
  - produce: {value: O3}
    expect: {result: no_leader, claim: stays-offline}
  - start: 1
    expect: {leader: 1, isr: [1, 2], readable: [O1, O2], lost: [], claim: nothing-lost}
