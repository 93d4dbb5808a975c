name: last-replica-returns-empty
title: The last in-sync replica returns empty, and only ELR saves the committed data
tags: [elr, loss, versions]
claims:
  - id: committed-data-survives
    text: Committed records survive when the last in-sync replica comes back without its disk, if another still has them.
    source: KIP-966, Eligible Leader Replicas
    verdict: [{when: {elr: false}, verdict: refuted}]
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - produce: {values: [O1, O2]}
    expect: {result: ok}
  - isolate: 2
    expect:
      - {isr: [1]}
      - {when: {elr: true}, elr: [2]}
  - kill: 1
    expect: {leader: none}
  - wipe: 1
  - start: 1
    expect:
      - {when: {elr: false}, leader: 1}
      - {when: {elr: true}, leader: none, elr: [2]}
  - heal: all
    expect:
      - {isr: [1, 2]}
      - {readable: [O1, O2], lost: [], claim: committed-data-survives}
