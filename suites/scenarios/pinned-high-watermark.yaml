name: pinned-high-watermark
title: A slow in-sync replica holds the high watermark back
tags: [lag, high-watermark, acks]
claims:
  - id: whole-isr
    text: acks=all waits for every ISR member, not just for min ISR of them.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
  - id: waits-for-all
    text: acks=all is acknowledged only when all replicas in the ISR have the write.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: like-acks-one
    text: With the default min ISR of 1, acks=all is in effect acks=1.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
  - id: hw-is-last-offset
    text: The high watermark is the last offset that all ISR members have, so one record makes it 0.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: pinned
    text: Consumers see a record only when the slowest ISR member has it.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
steps:
  - produce: {value: O1}
    expect: {hw: 0, claim: hw-is-last-offset}
  - slow: {from: 3, to: 1, traffic: replication, latency: 600ms}
  - produce: {value: O2, acks: 1}
    settle: false
    expect: {result: ok, leo: {1: 2, 2: 2}, hw: 1, readable: [O1], claim: pinned}
  - wait: settled
    expect: {isr: [1, 2, 3], readable: [O1, O2], claim: pinned}
  - produce: {value: O3, acks: all, timeout: 300ms}
    note: Two of three have the write at once, and that is not enough.
    expect:
      - {result: REQUEST_TIMED_OUT, claim: whole-isr}
      - {result: REQUEST_TIMED_OUT, claim: waits-for-all}
      - {result: ok, claim: like-acks-one}
      - {isr: [1, 2, 3], readable: [O1, O2, O3]}
