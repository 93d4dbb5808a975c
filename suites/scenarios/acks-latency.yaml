name: acks-latency
title: Latency and throughput of acks 0, 1 and all, with and without batching
tags: [acks, load]
claims:
  - id: latency-rises
    text: Latency rises from acks=0 to acks=1 to acks=all.
    source: &source "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: batching-helps
    text: Batching wins back throughput under acks=all.
    source: *source
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - load: {name: warm-up, count: 200, rate: max, batch_size: 1KiB}
  - slow: {from: clients, latency: 5ms}
    note: On loopback a round trip costs nothing, so every link gets one.
  - slow: {from: [2, 3], to: 1, traffic: replication, latency: 10ms}
  - load: {name: zero, acks: 0, count: 12, rate: 20, batch_size: 0}
  - load: {name: one, acks: 1, count: 12, rate: 20, batch_size: 0}
    expect: {load: one, p50: {min: zero}, claim: latency-rises}
  - load: {name: all, acks: all, count: 12, rate: 20, batch_size: 0}
    expect: {load: all, p50: {min: one}, claim: latency-rises}
  - load: {name: all-single, acks: all, count: 15, rate: max, batch_size: 0}
  - load: {name: zero-batched, acks: 0, count: 2000, rate: max, linger: 10ms, batch_size: 32KiB}
  - load: {name: one-batched, acks: 1, count: 2000, rate: max, linger: 10ms, batch_size: 32KiB}
  - load: {name: all-batched, acks: all, count: 2000, rate: max, linger: 10ms, batch_size: 32KiB}
    expect: {load: all-batched, throughput: {min: all-single}, lost: 0, claim: batching-helps}
