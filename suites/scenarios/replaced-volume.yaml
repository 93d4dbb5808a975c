name: replaced-volume
title: A broker halts with its only disk, and a blank volume may be elected
tags: [disks, loss]
claims:
  - id: blank-volume-is-refilled
    text: A broker on a blank volume copies its replicas again and rejoins the ISR.
    source: Kafka documentation, Replication
  - id: blank-volume-never-leads
    text: Directory ids keep a broker that has lost its volume from being elected with nothing.
    source: a common belief about KIP-858
    verdict: refuted
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {values: [O1, O2]}
  - fail_disk: {broker: 1}
    expect: {exited: [1], leader: 2, isr: [2]}
  - start: 1
    expect: {result: exited}
  - replace: 1
  - start: 1
    expect: {isr: [1, 2], leo: {1: 2}, claim: blank-volume-is-refilled}
  - stop: 1
  - kill: 2
  - replace: 2
  - start: 2
    note: From 3.7 it is elected now only if its report of the new directory overtakes its unfencing.
  - roll: {nodes: 2}
    expect:
      - {leader: none, claim: blank-volume-never-leads}
      - {leader: 2, lost: [O1, O2]}
