name: unheard-controller
title: Before 4.0 a new controller fences no dead broker until a live one reaches it
tags: [quorum, versions]
claims:
  - id: dead-broker-is-fenced
    text: An active controller fences a broker whose heartbeats have stopped for a session.
    source: KIP-631, The Quorum-based Kafka Controller
    verdict: [{when: {kafka: "<4.0"}, verdict: refuted}]
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1]
steps:
  - kill: [c1, 1, 2]
  - start: c1
    expect: {fenced: [1, 2], leader: none, claim: dead-broker-is-fenced}
  - start: 2
    expect: {fenced: [1], leader: none}
