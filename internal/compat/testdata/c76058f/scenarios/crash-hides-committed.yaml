name: crash-hides-committed
title: A crashed leader comes back with an old high watermark, and below min ISR it stays there
tags: [high-watermark, min-isr, versions]
requires: {elr: false}
claims:
  - id: hidden-not-lost
    text: Committed records that a restart hides are readable again once the ISR has recovered.
cluster:
  brokers: 2
  config: {replica.high.watermark.checkpoint.interval.ms: 600000}
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2]}
    expect: {result: ok, hw: 2}
  - stop: 2
  - roll: {nodes: 1, how: kill}
    note: It reloads its last checkpoint. From 3.7 consumers now see less than they did.
    expect: {leader: 1, isr: [1], hw: {min: 0, max: 2}, lost: []}
  - start: 2
    expect: {readable: [O1, O2], claim: hidden-not-lost}
