name: commit-beyond-truncated-log
title: A commit beyond a truncated log skips new records
tags: [groups, unclean]
claims:
  - id: out-of-range
    text: After an unclean election a commit may lie beyond the log, which a consumer notices only until the log has grown again.
  - id: skips
    text: Once it has, the group passes over the new records below its commit.
cluster:
  brokers: 3
  config: {offsets.topic.replication.factor: 1}
topics:
  __consumer_offsets: {replicas: [3]}
  orders: {replicas: [1, 2]}
steps:
  - produce: {value: a}
  - kill: 2
  - produce: {values: [b, c]}
  - consume: {group: billing}
    expect: {consumed: [a, b, c]}
  - kill: 1
  - start: 2
  - elect: {type: unclean}
    expect: {hw: 1, group: billing, offset: 3}
  - consume: {group: billing, reset: none}
    expect: {result: OFFSET_OUT_OF_RANGE, claim: out-of-range}
  - produce: {values: [d, e, f]}
  - consume: {group: billing, reset: none}
    expect: {consumed: [f], group: billing, offset: 4, skipped: 2, claim: skips}
