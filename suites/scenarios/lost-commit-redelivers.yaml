name: lost-commit-redelivers
title: A commit lost with the offsets topic brings records again
tags: [groups, unclean]
claims:
  - id: older
    text: An unclean election in the offsets topic brings back an older commit, so the group reads records again.
cluster:
  brokers: 3
  config: {offsets.topic.replication.factor: 2}
topics:
  __consumer_offsets: {replicas: [1, 2]}
  orders: {replicas: [3]}
steps:
  - produce: {values: [a, b]}
  - consume: {group: billing, count: 1}
  - kill: 2
  - consume: {group: billing}
    expect: {consumed: [b], group: billing, offset: 2}
  - kill: coordinator:billing
  - start: 2
  - elect: {topic: __consumer_offsets, type: unclean}
    expect: {group: billing, offset: 1, claim: older}
  - consume: {group: billing}
    expect: {consumed: [b], group: billing, redelivered: 1, claim: older}
