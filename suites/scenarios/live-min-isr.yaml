name: live-min-isr
title: Raising min.insync.replicas refuses the next write
tags: [source, min-isr]
claims:
  - id: born-in-sync
    text: A new topic with three replicas on healthy brokers starts with all three in the ISR.
    source: &source https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
  - id: first-commit
    text: The first acks=all write reaches every replica and takes the high watermark to 1.
    source: *source
  - id: kill-shrinks-isr
    text: Killing one of three brokers shrinks the ISR to two.
    source: *source
  - id: at-the-floor
    text: With two in the ISR and a floor of two, acks=all still commits.
    source: *source
  - id: no-restart
    text: Min ISR changes on a live topic, with no restart and no replica moved.
    source: *source
  - id: above-the-isr
    text: A floor raised above the ISR refuses acks=all, and the high watermark stays at 2.
    source: *source
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - expect: {isr: [1, 2, 3], claim: born-in-sync}
  - produce: {value: O1, acks: all}
    expect: {result: ok, hw: 1, leo: {1: 1, 2: 1, 3: 1}, claim: first-commit}
  - kill: 3
    expect: {isr: [1, 2], claim: kill-shrinks-isr}
  - produce: {value: O2}
    expect: {result: ok, hw: 2, claim: at-the-floor}
  - alter: {topic: orders, config: {min.insync.replicas: 3}}
    note: Only the floor moves.
    expect: {config: {min.insync.replicas: 3}, leader: 1, replicas: [1, 2, 3], isr: [1, 2], claim: no-restart}
  - produce: {value: O3}
    expect: {result: NOT_ENOUGH_REPLICAS, hw: 2, leo: {1: 2}, readable: [O1, O2], claim: above-the-isr}
