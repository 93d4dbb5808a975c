name: power-cut-one-broker
title: A power cut takes one broker's whole log, and replication brings it back
tags: [power]
claims:
  - id: replication-replaces-fsync
    text: A broker that loses its unsynced records to a power cut copies them again, and nothing is lost.
    source: Kafka documentation, Application vs. OS Flush Management
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2]}
  - stop: 1
    note: A clean stop syncs the first two records.
  - start: 1
  - elect: preferred
  - produce: {value: O3}
    expect: {result: ok, leader: 1}
  - power_off: 1
    expect: {leader: 2, leo: {1: 2, 2: 3, 3: 3}}
  - start: 1
    expect: {isr: [1, 2, 3], leo: {1: 3}, readable: [O1, O2, O3], lost: [], violates: [], claim: replication-replaces-fsync}
