name: lose-two-brokers
title: Losing two of three brokers stops acks=all at min ISR 2, and not at the default
tags: [min-isr, election]
claims:
  - id: survives-one
    text: acks=all with min ISR above 1 survives the loss of one broker.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: default-floor
    text: Min ISR defaults to 1, and the leader counts toward it.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
  - id: lone-leader
    text: With only the leader in the ISR and min ISR 1, acks=all is acknowledged on one copy, like acks=1.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: still-readable
    text: With two of three brokers dead and min ISR 2, committed records stay readable and new ones are refused.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
  clicks:
    replicas: [1, 2, 3]
steps:
  - produce: {topic: orders, value: O1}
    expect: {result: ok}
  - kill: 1
    expect: {topic: orders, leader: 2, readable: [O1], lost: [], claim: survives-one}
  - kill: 2
    expect: {leader: 3, isr: [3]}
  - produce: {topic: orders, value: O2}
    expect: {result: NOT_ENOUGH_REPLICAS, readable: [O1], claim: still-readable}
  - produce: {topic: clicks, value: C1}
    expect:
      - {config: {min.insync.replicas: 1}, result: ok, claim: default-floor}
      - {result: ok, leo: {1: 0, 2: 0, 3: 1}, claim: lone-leader}
