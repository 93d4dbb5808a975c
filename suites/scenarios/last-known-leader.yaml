name: last-known-leader
title: After every replica has crashed, ELR waits for all of them and then picks the last leader
tags: [elr, election]
requires: {kafka: ">=4.0"}
claims:
  - id: first-back-leads
    text: The last leader is elected as soon as it has restarted.
    source: KIP-966, Eligible Leader Replicas
    verdict: [{when: {elr: true}, verdict: refuted}]
  - id: last-leader-in-the-end
    text: Once every eligible replica has come back from a crash, the last known leader is elected.
    source: KIP-966, Eligible Leader Replicas
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - kill: 2
  - kill: 1
    expect: {when: {elr: true}, isr: [], elr: [1, 2]}
  - start: 1
    expect: {leader: 1, claim: first-back-leads}
  - start: 2
    expect: {leader: 1, isr: [1, 2], readable: [O1], claim: last-leader-in-the-end}
