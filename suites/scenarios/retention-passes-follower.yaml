name: retention-passes-follower
title: Retention passes a follower that is away, and the follower starts over
tags: [retention]
requires: {kafka: ">=3.8"}
description: Before 3.8 the first check of retention comes 30 s after a broker's start, whatever is set.
claims:
  - id: follower-starts-over
    text: A follower whose log ends before the leader's starts discards it, copies the rest and rejoins the ISR.
    source: Kafka's source, AbstractFetcherThread.fetchOffsetAndTruncate
cluster:
  brokers: 2
  config: {log.retention.check.interval.ms: 200, log.initial.task.delay.ms: 200}
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {value: O1}
  - stop: 2
  - produce: {values: [O2, O3]}
  - alter: {config: {retention.ms: 1}}
  - wait: 1500ms
    expect: {log_start: 3, readable: [], lost: []}
  - alter: {unset: retention.ms}
  - produce: {value: O4}
  - start: 2
    expect:
      - {isr: [1, 2], leo: {2: 4}, log: {node: 2, matches: "Reset fetch offset|Truncate fully"}, claim: follower-starts-over}
  - stop: 1
    expect: {leader: 2, log_start: 3, readable: [O4], lost: []}
