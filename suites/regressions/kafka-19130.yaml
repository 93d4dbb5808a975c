name: kafka-19130
title: A fenced broker registers at once with a controller that has just started
description: With the bug, the controller gives the dead broker a new session, and refuses it as a duplicate until that has run out.
tags: [regressions]
bug: {ticket: KAFKA-19130, releases: ">=4.0, <4.1"}
cluster:
  brokers: 1
  config: {broker.session.timeout.ms: 15000}
topics:
  orders: {replicas: [1]}
steps:
  - kill: 1
    expect: {fenced: [1]}
  - roll: {nodes: c1}
  - start: 1
    expect:
      log: {node: 1, matches: DUPLICATE_BROKER_REGISTRATION, count: 0}
