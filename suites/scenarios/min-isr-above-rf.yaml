name: min-isr-above-rf
title: Min ISR above the replication factor is accepted, and capped from Kafka 3.7
tags: [min-isr, reassignment, versions]
claims:
  - id: creation-refused
    text: Kafka refuses to create a topic whose replication factor is below its min ISR.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
  - id: always-refused
    text: With fewer replicas in the ISR than min ISR says, acks=all is refused.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
  - id: never-downtime
    text: Raising the replication factor never interrupts writes.
    source: https://monedula.dev/kafka-simulator/scenarios/change-replication-factor/
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
cluster:
  brokers: 2
steps:
  - create_topic: {name: orders, replicas: [1], config: {min.insync.replicas: 2}}
    expect:
      - {result: [INVALID_REPLICATION_FACTOR, INVALID_CONFIG, POLICY_VIOLATION], claim: creation-refused}
      - {result: ok}
  - produce: {topic: orders, value: O1}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: always-refused}
  - cut: {from: 2, to: 1, traffic: replication}
  - reassign: {topic: orders, replicas: [1, 2]}
    note: The cap rises with the assignment, before the new replica has joined.
  - produce: {topic: orders, value: O2}
    expect: {when: {kafka: ">=3.7"}, result: ok, claim: never-downtime}
  - heal: all
  - produce: {topic: orders, value: O3}
    expect: {result: ok, isr: [1, 2]}
