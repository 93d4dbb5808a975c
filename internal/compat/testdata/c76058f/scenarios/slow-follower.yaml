name: slow-follower
title: A stalled follower stays in the ISR while idle, and is evicted once written to
tags: [lag, isr]
claims:
  - id: silence-evicts
    text: A follower that stops fetching for longer than the lag limit is evicted, written to or not.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: isr-list-shows-trouble
    text: Comparing the replicas with the ISR always reveals a follower that cannot fetch.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: begin-end-isr
    text: Followers log "Begin ISR" and "End ISR" as they join and leave.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: look-at-followers
    text: The follower's own log shows its eviction.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: leader-logs-it
    text: The leader logs an eviction for lag as "Shrinking ISR".
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - id: stall
    cut: {from: 3, to: 1, traffic: replication}
  - wait: 1.55 lag
    note: Broker 3's log end equals the leader's, so it counts as caught up.
    expect:
      - {isr: [1, 2], claim: silence-evicts}
      - {isr_size: 2, claim: isr-list-shows-trouble}
  - produce: {value: O2}
    note: The write waits until the leader's next check evicts broker 3.
    expect: {result: ok, isr: [1, 2], fenced: []}
  - heal: all
    expect:
      - {isr: [1, 2, 3]}
      - {log: {node: [2, 3], matches: "Begin ISR|End ISR"}, since: stall, claim: begin-end-isr}
      - {log: {node: 3, matches: "Shrinking ISR|ISR updated"}, since: stall, claim: look-at-followers}
      - {log: {node: 1, matches: "Shrinking ISR", count: 1}, since: stall, claim: leader-logs-it}
