name: elr-turned-on
title: Turning ELR on changes where min ISR lives, and how a crashed leader returns
tags: [elr, min-isr, versions]
requires: {kafka: ">=4.0"}
claims:
  - id: per-broker-refused
    text: Under ELR, min ISR cannot be changed for one broker.
    source: KIP-966, Eligible Leader Replicas
  - id: change-clears-elr
    text: Changing a topic's min ISR empties its ELR. Setting the value that it already has does not.
    source: KIP-966, Eligible Leader Replicas
  - id: elected-while-fenced
    text: A crashed last leader is elected as soon as it registers, before it is unfenced.
    source: https://issues.apache.org/jira/browse/KAFKA-19522
    verdict: [{when: {kafka: ">=4.1"}, verdict: refuted}]
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - alter: {features: {eligible.leader.replicas.version: 1}}
  - alter: {broker: 1, config: {min.insync.replicas: 2}}
    expect: {result: INVALID_CONFIG, claim: per-broker-refused}
  - stop: 2
    expect: {isr: [1], elr: [2]}
  - alter: {topic: orders, config: {min.insync.replicas: 2}}
    expect: {elr: [2], claim: change-clears-elr}
  - alter: {topic: orders, config: {min.insync.replicas: 3}}
    expect: {elr: [], claim: change-clears-elr}
  - kill: 1
    expect: {leader: none, elr: [1]}
  - start: 1
    expect:
      - {leader: 1}
      - {leader: 1, fenced: [1, 2], seen: true, claim: elected-while-fenced}
