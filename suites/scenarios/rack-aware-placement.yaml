name: rack-aware-placement
title: Losing one of three racks costs each partition one replica
tags: [source, racks]
claims:
  - id: one-per-rack
    text: With six brokers in three racks, Kafka puts each partition's three replicas in three racks.
    source: &source https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
  - id: copy-in-every-rack
    text: While the ISR is full, a committed record is in every rack.
    source: *source
  - id: one-replica-lost
    text: When a rack dies, every partition loses exactly one replica.
    source: *source
  - id: survivors-lead
    text: Surviving replicas take over as leaders, and acks=all still commits with min ISR 2.
    source: *source
cluster:
  racks: {a: [1, 2], b: [3, 4], c: [5, 6]}
topics:
  orders:
    partitions: 60
    replication_factor: 3
    config: {min.insync.replicas: 2}
steps:
  - expect: {racks: 3, isr_size: 3, claim: one-per-rack}
  - produce: {value: O1, partition: all}
    expect: {result: ok, hw: 1, isr_size: 3, racks: 3, claim: copy-in-every-rack}
  - kill: rack:c
    expect:
      - {fenced: [5, 6]}
      - {isr_size: 2, claim: one-replica-lost}
      - {leader: [1, 2, 3, 4], claim: survivors-lead}
  - produce: {value: O2, partition: all}
    expect: {result: ok, readable: [O1, O2], claim: survivors-lead}
