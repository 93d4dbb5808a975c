name: broker-decommissioned
title: Unregistering a broker moves none of its replicas
tags: [members, reassignment]
claims:
  - id: unregister-drains
    text: Unregistering a broker takes it out of the partitions' assignments.
    source: a common belief
    verdict: refuted
cluster:
  brokers: 4
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
  audit:
    replicas: [3]
steps:
  - produce: {topic: orders, values: [O1, O2]}
  - stop: 3
  - unregister: 3
    expect:
      - {drained: 3, claim: unregister-drains}
      - {topic: audit, leader: none, fenced: []}
  - unregister: 3
    expect: {result: BROKER_ID_NOT_REGISTERED}
  - reassign: {topic: orders, replicas: [1, 3, 4]}
    expect: {result: INVALID_REPLICA_ASSIGNMENT}
  - reassign: {topic: orders, replicas: [1, 2, 4]}
  - delete_topic: audit
    expect: {drained: 3, isr: [1, 2, 4], readable: [O1, O2]}
