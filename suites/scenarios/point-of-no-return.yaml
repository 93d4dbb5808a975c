name: point-of-no-return
title: An upgrade can be rolled back until it is finalized, and not after a change of the metadata's format
tags: [upgrade, versions]
claims:
  - id: software-rolls-back
    text: Until an upgrade is finalized, the nodes can go back to the old version.
    source: Kafka documentation, Upgrading
  - id: finalize-can-be-undone
    text: The metadata version can be lowered again after it has been raised.
    source: KIP-778, KRaft to KRaft Upgrades
    verdict: [{when: {kafka: ">=4.0"}, verdict: refuted}]
cluster:
  brokers: 1
  kafka: "3.8"
topics:
  orders:
    replicas: [1]
steps:
  - produce: {value: O1}
  - roll: {nodes: [c1, 1], to: current}
  - roll: {nodes: [1, c1], to: "3.8"}
    expect: {result: ok, readable: [O1], claim: software-rolls-back}
  - roll: {nodes: [c1, 1], to: current}
  - finalize: current
  - alter: {features: {metadata.version: 3.8-IV0}}
    expect: {result: ok, claim: finalize-can-be-undone}
