name: raise-the-lag-limit
title: A longer lag limit rides out a stall, and leaves fencing and elections as they were
tags: [lag, config]
claims:
  - id: less-flapping
    text: Raising the lag limit keeps a briefly stalled follower in the ISR.
    source: &source Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
  - id: slower-elections
    text: With a longer lag limit, a dead leader is replaced later than its session alone would have it.
    source: *source
    verdict: refuted
  - id: glitch-fails-writes
    text: With min ISR at the replication factor, a stall that outlasts the lag limit fails writes.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
cluster:
  brokers: 2
  config: {replica.lag.time.max.ms: 1500}
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - cut: &fetches {from: 2, to: 1, traffic: replication}
  - produce: {value: O1, acks: 1}
    settle: false
  - wait: 2800ms
    expect: {isr: [1]}
  - produce: {value: R1}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: glitch-fails-writes}
  - heal: all
  - roll: {config: {replica.lag.time.max.ms: 60000}}
    expect: {leader: 1, isr: [1, 2]}
  - cut: *fetches
  - produce: {value: O2, acks: 1}
    settle: false
  - wait: 2800ms
    expect: {isr: [1, 2], claim: less-flapping}
  - heal: all
  - kill: 1
    settle: false
  - wait: 1.5 session
    expect: {leader: 1, claim: slower-elections}
