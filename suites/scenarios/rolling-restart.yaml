name: rolling-restart
title: A rolling restart under load loses and duplicates nothing
tags: [roll, load]
claims:
  - id: nothing-lost
    text: Restarting one broker at a time, and waiting for the ISR, costs an idempotent acks=all producer no record.
cluster:
  brokers: 3
topics:
  orders:
    assignment: [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
    config: {min.insync.replicas: 2}
steps:
  - load: {name: orders, rate: 60, idempotent: true, group: readers}
  - roll: {how: stop}
    expect:
      - {isr_size: 3}
      - {isr_size: {max: 1}, seen: 0}
  - load: {stop: orders}
    expect: {load: orders, results: {ok: {min: 1}}, lost: 0, duplicated: 0, reordered: 0, claim: nothing-lost}
