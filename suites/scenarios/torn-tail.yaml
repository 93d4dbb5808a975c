name: torn-tail
title: A broker cuts off a batch that a power cut has torn, and keeps the segments that it had rolled
tags: [power]
claims:
  - id: torn-batch-is-cut
    text: A broker that finds half a batch at the end of its log starts normally, and serves none of it.
    source: Kafka documentation, Log, Guarantees
cluster:
  brokers: 1
topics:
  orders:
    replicas: [1]
  rolling:
    replicas: [1]
    config: {segment.ms: 100}
steps:
  - produce: {topic: orders, value: O1}
  - roll: all
  - produce: {topic: orders, values: [O2, O3]}
  - produce: {topic: rolling, value: R1}
  - wait: 300ms
  - produce: {topic: rolling, value: R2}
  - power_off: 1
    keep: torn
  - start: 1
    expect:
      - {result: ok, log: {node: 1, matches: Corruption found in segment}, claim: torn-batch-is-cut}
      - {topic: orders, readable: [O1], lost: [O2, O3], claim: torn-batch-is-cut}
  - produce: {topic: orders, value: O4}
    expect: {result: ok, readable: [O1, O4]}
