name: classic-group-rolling-restart
title: A classic consumer group reads on through a rolling restart
tags: [groups, roll, load]
claims:
  - id: nothing-skipped
    text: Restarting one broker at a time moves the coordinator, and costs a group of three members under the classic protocol no record.
cluster:
  brokers: 3
topics:
  __consumer_offsets: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}
  orders:
    assignment: [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
    config: {min.insync.replicas: 2}
steps:
  - load: {name: orders, topic: orders, rate: 60, idempotent: true, group: readers, members: 3, protocol: classic}
  - roll: {how: stop}
  - load: {stop: orders}
    expect:
      - {load: orders, results: {ok: {min: 1}}, lost: 0, duplicated: 0}
      - {group: readers, skipped: 0, claim: nothing-skipped}
