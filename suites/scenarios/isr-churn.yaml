name: isr-churn
title: A live follower flaps in and out of the ISR, and writes fail on and off
tags: [source, lag, min-isr]
claims:
  - id: evicted-alive
    text: A broker that is up and heartbeating is evicted from the ISR for lag, and rejoins, again and again.
    source: &source Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
  - id: intermittent-refusals
    text: Each time the ISR falls below min ISR, acks=all gets NOT_ENOUGH_REPLICAS; in between it succeeds.
    source: *source
  - id: lower-the-floor
    text: Lowering min ISR to the size of the ISR restores writes.
    source: *source
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 3}
steps:
  - id: churn
    cut: &fetches {from: 3, to: 1, traffic: replication}
    note: Only the fetches stall. Heartbeats go on.
  - produce: {value: O1, acks: 1}
    note: A follower is evicted only if it is behind, so it takes a write.
    expect: {isr: [1, 2], fenced: [], claim: evicted-alive}
  - produce: {value: R1}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: intermittent-refusals}
  - heal: all
  - produce: {value: O2}
    expect: {result: ok, isr: [1, 2, 3], claim: intermittent-refusals}

  - cut: *fetches
  - produce: {value: O3, acks: 1}
  - produce: {value: R2}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: intermittent-refusals}
  - heal: all
  - produce: {value: O4}
    expect: {result: ok, claim: intermittent-refusals}

  - cut: *fetches
  - produce: {value: O5, acks: 1}
    expect:
      - {isr: [1, 2], seen: 3, since: churn, claim: evicted-alive}
      - {isr: [1, 2, 3], seen: 2, since: churn, claim: evicted-alive}
      - {fenced: [3], seen: 0, since: churn, claim: evicted-alive}
  - produce: {value: R3}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: intermittent-refusals}
  - alter: {topic: orders, config: {min.insync.replicas: 2}}
  - produce: {value: O6}
    expect: {result: ok, isr: [1, 2], readable: [O1, O2, O3, O4, O5, O6], claim: lower-the-floor}
