name: combined-quorum-loss
title: Two of three combined nodes take the quorum with them, and the ISR never shrinks
tags: [controllers, min-isr]
claims:
  - id: two-down-refused
    text: With two of three brokers gone, acks=all gets NOT_ENOUGH_REPLICAS, also when they were controllers.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
  - id: frozen-metadata
    text: Without a quorum the dead brokers stay in the ISR, acks=all times out and acks=1 stays hidden.
  - id: recovers
    text: When one node is back the quorum returns, the other is fenced and the waiting records commit.
cluster:
  brokers: 3
  controllers: combined
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - kill: [2, 3]
  - wait: 1.2 session
  - produce: {value: O2, timeout: 300ms}
    expect:
      - {result: NOT_ENOUGH_REPLICAS, claim: two-down-refused}
      - {result: REQUEST_TIMED_OUT, isr: [1, 2, 3], fenced: [], claim: frozen-metadata}
  - produce: {value: O3, acks: 1}
    expect: {result: ok, readable: [O1], claim: frozen-metadata}
  - start: 2
    expect: {isr: [1, 2], fenced: [3], readable: [O1, O2, O3], claim: recovers}
