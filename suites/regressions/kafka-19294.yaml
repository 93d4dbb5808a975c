name: kafka-19294
title: A broker keeps its session although three heartbeats get stuck
description: With the bug, it waits half a session for each answer.
tags: [regressions]
bug: {ticket: KAFKA-19294, releases: ["<3.9.2", "4.0.0"]}
cluster:
  brokers: 1
  config: {broker.session.timeout.ms: 4000}
steps:
  - hold: {request: BrokerHeartbeat, from: 1, count: 3}
    id: stuck
  - wait: 8s
    expect: {fenced: [1], seen: false, since: stuck}
  - release: all
