name: refusal-below-min-isr
title: A write in flight as the ISR shrinks gets another error than a new one
tags: [min-isr, versions]
claims:
  - id: new-write-refused
    text: Once the ISR is below min ISR, a new acks=all write gets NOT_ENOUGH_REPLICAS and is not stored.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
  - id: always-not-enough-replicas
    text: A write that the shrinking ISR cannot satisfy always gets NOT_ENOUGH_REPLICAS.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
  - id: in-flight-times-out
    text: A write in flight as the ISR falls below min ISR times out, instead of failing after the append.
    source: https://issues.apache.org/jira/browse/KAFKA-15583
    verdict: [{when: {kafka: "<3.7"}, verdict: refuted}]
  - id: same-on-all-versions
    text: "Min ISR works alike on every version: the write in flight is committed, and told so with an error."
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - kill: 2
    settle: false
  - produce: {value: O1, timeout: 1.75 session}
    note: The write is appended while broker 2 is still listed, and waits for it.
    expect:
      - {isr: [1], leo: {1: 1}}
      - {result: NOT_ENOUGH_REPLICAS, claim: always-not-enough-replicas}
      - {result: REQUEST_TIMED_OUT, claim: in-flight-times-out}
      - {result: NOT_ENOUGH_REPLICAS_AFTER_APPEND, readable: [O1], claim: same-on-all-versions}
  - produce: {value: O2}
    expect: {result: NOT_ENOUGH_REPLICAS, leo: {1: 1}, claim: new-write-refused}
