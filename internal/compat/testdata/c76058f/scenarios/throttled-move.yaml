name: throttled-move
title: A throttled move stays open, can be cancelled, and finishes when the throttle is lifted
tags: [reassignment]
claims:
  - id: joins-when-caught-up
    text: The new replica joins the ISR only once it has caught up.
    source: https://monedula.dev/kafka-simulator/scenarios/change-replication-factor/
  - id: throttle-spares-writes
    text: A throttle slows the new replica and not the ISR, so acks=all goes on.
  - id: cancel-reverts
    text: Cancelling a move drops the replica that it was adding.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2]
    config: {min.insync.replicas: 2}
steps:
  - produce: &megabyte {count: 90, size: 10000}
  - produce: *megabyte
  - produce: *megabyte
  - produce: *megabyte
  - reassign: {replicas: [1, 2, 3], throttle: 1KB/s}
    settle: false
    expect: {adding: [3], isr: [1, 2], claim: joins-when-caught-up}
  - produce: {value: O1}
    settle: false
    expect: {result: ok, adding: [3], claim: throttle-spares-writes}
  - reassign: {cancel: true}
    expect: {replicas: [1, 2], adding: [], claim: cancel-reverts}
  - reassign: {replicas: [1, 2, 3], throttle: 1GB/s}
    expect: {isr: [1, 2, 3], leo: {3: 361}, claim: joins-when-caught-up}
