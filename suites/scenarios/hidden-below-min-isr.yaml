name: hidden-below-min-isr
title: Below min ISR, an acknowledged acks=1 write is hidden from Kafka 3.7
tags: [acks, high-watermark, min-isr, versions]
claims:
  - id: only-acks-all
    text: Min ISR concerns only acks=all, so an acks=1 write below it is readable.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
  - id: hidden
    text: Below min ISR the high watermark stands still, so acknowledged acks=1 records are hidden.
    source: https://issues.apache.org/jira/browse/KAFKA-15583
    verdict: [{when: {kafka: "<3.7"}, verdict: refuted}]
  - id: gap-means-slow-disks
    text: With no follower behind, there is no gap between the log end and the high watermark.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
  - id: lowering-reveals
    text: Lowering min ISR makes the hidden records readable at once.
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 3}
steps:
  - produce: {value: O1}
  - stop: 3
  - produce: {value: O2, acks: 1}
    expect:
      - {result: ok, isr: [1, 2], leo: {1: 2, 2: 2}}
      - {readable: [O1, O2], claim: only-acks-all}
      - {hw: 1, readable: [O1], claim: hidden}
      - {hw: 2, claim: gap-means-slow-disks}
  - alter: {topic: orders, config: {min.insync.replicas: 2}}
    expect: {readable: [O1, O2], claim: lowering-reveals}
  - produce: {value: O3}
    expect: {result: ok, readable: [O1, O2, O3]}
