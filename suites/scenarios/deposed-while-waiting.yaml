name: deposed-while-waiting
title: A write that waits through a change of leader gets an error that proves nothing
tags: [election, acks, reassignment]
claims:
  - id: error-is-no-refusal
    text: NOT_LEADER_OR_FOLLOWER can be the answer to a write that the broker had already appended.
cluster:
  brokers: 3
  config: {replica.lag.time.max.ms: 30000}
topics:
  orders:
    replicas: [1, 2]
steps:
  - cut: {from: 2, to: 1, traffic: replication}
    note: Broker 2 keeps the write below from committing.
  - slow: {from: 3, to: 1, traffic: replication, latency: 800ms, direction: requests}
  - reassign: {replicas: [3]}
    note: The move finishes, and deposes broker 1, as soon as broker 3's first fetch arrives.
    settle: false
  - produce: {value: O1}
    expect: {result: NOT_LEADER_OR_FOLLOWER, leader: 3, claim: error-is-no-refusal}
