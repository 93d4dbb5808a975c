name: raise-replication-factor
title: A third replica is added, back-fills and joins the ISR
tags: [source, reassignment]
claims:
  - id: by-reassignment
    text: The replication factor of a live topic is raised by a reassignment.
    source: &source https://monedula.dev/kafka-simulator/scenarios/change-replication-factor/
  - id: starts-outside
    text: The new replica starts empty, assigned but outside the ISR.
    source: *source
  - id: back-fills
    text: The new replica copies the existing log and then joins, which makes three in sync.
    source: *source
  - id: stays-writable
    text: With min ISR no higher than the old replication factor, writes succeed throughout.
    source: *source
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2, O3]}
    expect: {result: ok, isr: [1, 2], hw: 3}
  - cut: {from: 3, to: 1, traffic: replication}
    note: A log this short is copied in milliseconds. Holding the fetches back keeps the move open.
  - reassign: {replication_factor: 3}
    expect:
      - {replicas: [1, 2, 3], claim: by-reassignment}
      - {replicas: [1, 2, 3], isr: [1, 2], adding: [3], seen: 1, claim: starts-outside}
      - {leo: {3: 0}, claim: starts-outside}
  - produce: {value: O4}
    expect: {result: ok, hw: 4, claim: stays-writable}
  - heal: all
    expect: {isr: [1, 2, 3], adding: [], leo: {3: 4}, claim: back-fills}
  - produce: {value: O5}
    expect: {result: ok, leader: 1, readable: [O1, O2, O3, O4, O5], claim: stays-writable}
