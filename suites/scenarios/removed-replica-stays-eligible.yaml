name: removed-replica-stays-eligible
title: A replica that a move drops stays in the ELR, and cannot be added back
tags: [elr, reassignment]
requires: {elr: true}
claims:
  - id: elr-holds-replicas
    text: Every eligible leader replica is a replica of its partition.
    source: KIP-966, Eligible Leader Replicas
    verdict: refuted
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 3}
steps:
  - produce: {value: O1}
  - reassign: {replicas: [1, 2]}
    note: The controller still caps min ISR at three replicas, so it takes the new ISR to be below it.
    expect: [{replicas: [1, 2], isr: [1, 2]}, {elr: [], claim: elr-holds-replicas}]
  - stop: 1
  - stop: 2
    expect: {leader: none}
  - reassign: {replicas: [3, 1, 2]}
    note: Broker 3 has deleted its log, and only an exception keeps it from being elected.
    expect: {result: UNKNOWN_SERVER_ERROR, leader: none, replicas: [1, 2]}
  - start: 2
    note: The refused move did no harm.
    expect: {leader: 2, readable: [O1]}
