name: add-a-rack
title: A new rack gets replicas only by a reassignment
tags: [racks, reassignment]
claims:
  - id: spread-is-capped
    text: A partition spans as many racks as there are, up to its replication factor.
    source: https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
  - id: at-creation-only
    text: Racks are applied when a topic is created. Existing replicas stay put, and a manual assignment is not checked.
    source: https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
  - id: move-spreads
    text: A reassignment onto the new rack makes the partition span three racks, with its log intact.
cluster:
  racks: {a: [1, 2], b: [3]}
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
  before: {partitions: 3, replication_factor: 3}
  manual: {replicas: [1, 2]}
steps:
  - produce: {topic: orders, value: O1}
    expect:
      - {topic: before, racks: 2, claim: spread-is-capped}
      - {topic: manual, racks: 1, claim: at-creation-only}
  - add_broker: {id: 4, rack: c}
    expect: {topic: before, racks: 2, claim: at-creation-only}
  - create_topic: {name: after, partitions: 3, replication_factor: 3}
    expect: {racks: 3, claim: spread-is-capped}
  - reassign: {topic: orders, replicas: [2, 3, 4]}
    note: The leader is moved off too, so broker 2 takes over as the move finishes.
    expect: {racks: 3, leader: 2, isr: [2, 3, 4], leo: {4: 1}, readable: [O1], claim: move-spreads}
