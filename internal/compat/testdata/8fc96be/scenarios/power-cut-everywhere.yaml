name: power-cut-everywhere
title: When every broker loses power, only flush.messages=1 keeps acks=all records
tags: [power, loss]
description: The two topics differ in that setting alone.
claims:
  - id: acks-all-is-durable
    text: A record that is acknowledged with acks=all is on disk.
    source: a common belief
    verdict: refuted
  - id: flush-is-durable
    text: With flush.messages=1, a record that is acknowledged with acks=all survives a power cut on all its replicas.
    source: Kafka documentation, flush.messages
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
  ledger:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2, flush.messages: 1}
steps:
  - produce: {topic: orders, values: [O1, O2]}
    expect: {result: ok}
  - produce: {topic: ledger, values: [L1, L2]}
    expect: {result: ok}
  - power_off: [1, 2, 3]
    expect:
      - {topic: orders, leo: {1: 0, 2: 0, 3: 0}}
      - {topic: ledger, leo: {1: 2, 2: 2, 3: 2}}
  - start: [1, 2, 3]
    expect:
      - {isr: [1, 2, 3], violates: []}
      - {topic: orders, lost: [], claim: acks-all-is-durable}
      - {topic: ledger, readable: [L1, L2], lost: [], claim: flush-is-durable}
