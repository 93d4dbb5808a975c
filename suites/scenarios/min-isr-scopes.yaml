name: min-isr-scopes
title: Min ISR at the cluster and broker scopes, and the settings that need a restart
tags: [min-isr, elr, config, versions]
claims:
  - id: per-broker
    text: Min ISR can be set for one broker.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: [{when: {elr: true}, verdict: refuted}]
  - id: cluster-default
    text: A cluster-wide min ISR applies to topics that set none, and a topic's own value wins.
  - id: next-request
    text: A changed min ISR applies to the very next request, even if the leader has not heard of it.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
    verdict: refuted
  - id: lag-needs-restart
    text: replica.lag.time.max.ms cannot be changed without a restart.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
steps:
  - stop: 3
  - alter: {cluster: true, config: {min.insync.replicas: 3}}
  - produce: {value: O1}
    expect: {result: NOT_ENOUGH_REPLICAS, claim: cluster-default}
  - alter: {broker: 1, config: {min.insync.replicas: 1}}
    expect: {result: ok, claim: per-broker}
  - alter: {topic: orders, config: {min.insync.replicas: 2}}
  - produce: {value: O2}
    expect: {result: ok, claim: cluster-default}
  - alter: {broker: 1, config: {replica.lag.time.max.ms: 60000}}
    expect: {result: INVALID_REQUEST, claim: lag-needs-restart}
  - cut: {from: 1, traffic: controller}
    note: For less than a session, the leader gets no metadata.
    settle: false
  - alter: {topic: orders, config: {min.insync.replicas: 3}}
    settle: false
  - produce: {value: O3}
    settle: false
    expect: {result: NOT_ENOUGH_REPLICAS, claim: next-request}
