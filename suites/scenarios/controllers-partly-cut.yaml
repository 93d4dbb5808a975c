name: controllers-partly-cut
title: Five controllers keep working while two are cut from each other and another is down
tags: [quorum]
requires: {kafka: ">=4.0"}
claims:
  - id: partial-cut-is-harmless
    text: With pre-vote, a cut between two controllers leaves the cluster with one active controller that can elect.
    source: KIP-996, Pre-Vote
cluster:
  brokers: 2
  controllers: 5
topics:
  orders:
    replicas: [1, 2]
steps:
  - cut: {from: c1, to: c2, mutual: true}
  - kill: c5
    expect: {voters: [c1, c2, c3, c4, c5]}
  - stop: 1
    expect: {active: controller, leader: 2, claim: partial-cut-is-harmless}
