name: acks-and-min-isr
title: Two brokers down refuses acks=all; one back accepts it
tags: [source, acks, min-isr]
claims:
  - id: two-copies
    text: With three replicas and min ISR 2, an acknowledged acks=all write is in at least two logs.
    source: &source "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: two-down-refused
    text: With two of three brokers shut down, acks=all gets NOT_ENOUGH_REPLICAS.
    source: *source
  - id: floor-is-for-acks-all
    text: acks=0 and acks=1 are still appended below min ISR.
    source: *source
  - id: one-back-accepted
    text: Once one broker is back in the ISR, acks=all succeeds again.
    source: *source
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: A0, acks: 0}
    expect: {result: sent, hw: 1}
  - produce: {value: A1, acks: 1}
    expect: {result: ok, hw: 2}
  - produce: {value: A2, acks: all}
    expect: {result: ok, leo: {1: 3, 2: 3, 3: 3}, claim: two-copies}

  - stop: [2, 3]
    note: The controller is a node of its own, so the quorum survives.
    expect: {isr: [1], leader: 1}
  - produce: {value: B0, acks: 0}
    expect: {result: sent, leo: {1: 4}, claim: floor-is-for-acks-all}
  - produce: {value: B1, acks: 1}
    expect: {result: ok, leo: {1: 5}, claim: floor-is-for-acks-all}
  - produce: {value: B2, acks: all}
    expect: {result: NOT_ENOUGH_REPLICAS, leo: {1: 5}, claim: two-down-refused}

  - start: 2
    expect: {isr: [1, 2]}
  - produce: {value: C0, acks: 0}
    expect: {result: sent, hw: 6}
  - produce: {value: C1, acks: 1}
    expect: {result: ok, hw: 7}
  - produce: {value: C2, acks: all}
    expect:
      - {result: ok, readable: [A0, A1, A2, B0, B1, C0, C1, C2], claim: one-back-accepted}
      - {leo: {1: 8, 2: 8}, claim: two-copies}
