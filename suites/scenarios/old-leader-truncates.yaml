name: old-leader-truncates
title: A returning leader cuts off what was never committed
tags: [truncation, acks, loss]
claims:
  - id: acks-zero-can-lose
    text: acks=0 gets no answer, and its record can be lost when the leader crashes.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: acks-one-can-lose
    text: An acks=1 record is lost if the leader fails before a follower has copied it.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
  - id: lag-limit-risks-all
    text: A follower that lags within the limit can cost records acknowledged with acks=all at a failover.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: truncates-by-epoch
    text: The old leader drops its uncommitted tail when it returns, and takes the new leader's records instead.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: committed, acks: all}
    expect: {result: ok}
  - cut: {from: [2, 3], to: 1, traffic: replication}
  - produce: {value: zero, acks: 0}
    settle: false
    expect: {result: sent}
  - produce: {value: one, acks: 1}
    settle: false
    expect: {result: ok}
  - produce: {value: all, acks: all, timeout: 200ms}
    note: The same stall keeps acks=all from being acknowledged at all.
    settle: false
    expect: {result: REQUEST_TIMED_OUT, leo: {1: 4, 2: 1, 3: 1}}
  - kill: 1
    expect:
      - {leader: 2, readable: [committed]}
      - {lost: [zero, one], claim: acks-zero-can-lose}
      - {lost: [zero, one], claim: acks-one-can-lose}
      - {readable: [], claim: lag-limit-risks-all}
  - produce: {value: later}
  - start: 1
    expect: {isr: [1, 2, 3], leo: {1: 2}, readable: [committed, later], claim: truncates-by-epoch}
