name: preferred-election
title: After a rack comes back, a preferred election returns its leaders
tags: [racks, election]
claims:
  - id: prompt-after-rack-loss
    text: Right after a rack dies, acks=all succeeds, with no wait for its brokers' sessions to end.
    source: https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
    verdict: refuted
  - id: only-its-leaders-move
    text: When a rack dies, only the partitions that it led change their leader.
    source: https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
  - id: no-automatic-return
    text: A broker that comes back rejoins as a follower.
  - id: preferred-returns
    text: A preferred election hands the lead back to the first replica, once it is in the ISR.
cluster:
  racks: {a: [1], b: [2], c: [3]}
topics:
  orders:
    assignment: [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
    config: {min.insync.replicas: 2}
steps:
  - kill: rack:a
    settle: false
  - produce: {value: O1, partition: 1, timeout: 0.25 session}
    expect:
      - {result: ok, claim: prompt-after-rack-loss}
      - {partition: [0, 1], leader: 2, claim: only-its-leaders-move}
      - {partition: 2, leader: 3, claim: only-its-leaders-move}
  - elect: {type: preferred, topic: orders, partition: 0}
    expect: {result: PREFERRED_LEADER_NOT_AVAILABLE}
  - start: rack:a
    expect: {partition: 0, leader: 2, isr: [1, 2, 3], claim: no-automatic-return}
  - elect: preferred
    expect: {partition: 0, leader: 1, claim: preferred-returns}
