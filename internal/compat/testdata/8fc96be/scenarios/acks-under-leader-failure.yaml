name: acks-under-leader-failure
title: The same leader failure loses acks=0 and acks=1 records, and no acks=all record
tags: [acks, load, loss]
claims:
  - id: durability-rises
    text: When a leader fails ahead of its followers, acks=0 and acks=1 lose records, and acks=all loses none.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: three-retries-suffice
    text: With retries=3, a producer rides out a transient failure without an error.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
  strict:
    replicas: [2, 3, 1]
    config: {min.insync.replicas: 3}
steps:
  - load: {name: zero, topic: orders, acks: 0, rate: 100}
  - load: {name: one, topic: orders, acks: 1, rate: 100}
  - load: {name: all, topic: orders, acks: all, rate: 100, group: readers}
  - cut: {from: [2, 3], to: 1, traffic: replication}
    settle: false
  - wait: 300ms
  - kill: 1
    expect: {topic: orders, leader: 2}
  - load: {name: retrying, topic: strict, acks: all, rate: 20, retries: 3}
    note: The failure lasts only as long as broker 1 takes to restart.
  - start: 1
  - load: {stop: zero}
    expect: {load: zero, lost: {min: 1}, claim: durability-rises}
  - load: {stop: one}
    expect: {load: one, lost: {min: 1}, claim: durability-rises}
  - load: {stop: all}
    expect: {load: all, lost: 0, duplicated: 0, reordered: 0, claim: durability-rises}
  - load: {stop: retrying}
    expect: {load: retrying, results: {ok: {min: 1}}, claim: three-retries-suffice}
