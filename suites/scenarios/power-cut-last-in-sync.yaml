name: power-cut-last-in-sync
title: One power cut on the last in-sync replica loses committed records, unless ELR is on
tags: [power, elr, loss, versions]
claims:
  - id: one-cut-loses-nothing
    text: With acks=all and min ISR 2, a power cut on one broker loses no acknowledged record.
    source: KIP-966, Eligible Leader Replicas
    verdict: [{when: {elr: false}, verdict: refuted}]
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2]}
    expect: {result: ok}
  - stop: 3
  - isolate: 2
    expect:
      - {isr: [1]}
      - {when: {elr: true}, elr: [2]}
  - power_off: 1
    expect: {leader: none, leo: {1: 0, 2: 2, 3: 2}}
  - start: 1
    expect:
      - {when: {elr: false}, leader: 1}
      - {when: {elr: true}, leader: none}
  - heal: all
    expect:
      - {isr: [1, 2]}
      - {readable: [O1, O2], lost: [], claim: one-cut-loses-nothing}
