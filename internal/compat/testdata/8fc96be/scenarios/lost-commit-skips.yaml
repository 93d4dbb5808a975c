name: lost-commit-skips
title: A commit lost with the offsets topic skips records in silence
tags: [groups, unclean]
claims:
  - id: silent
    text: If an unclean election loses all its commits, a group that resets to the latest offset passes over records without any error.
cluster:
  brokers: 3
  config: {offsets.topic.replication.factor: 2}
topics:
  __consumer_offsets: {replicas: [1, 2]}
  orders: {replicas: [3]}
steps:
  - kill: 2
  - produce: {value: a}
  - consume: {group: billing}
    expect: {consumed: [a]}
  - produce: {values: [b, c]}
  - kill: coordinator:billing
  - start: 2
  - elect: {topic: __consumer_offsets, type: unclean}
    expect: {group: billing, offset: none}
  - consume: {group: billing, reset: none}
    expect: {result: no_offset}
  - consume: {group: billing, reset: latest}
    expect: {result: ok, consumed: [], group: billing, offset: 3, lag: 0, skipped: 2, claim: silent}
