name: commits-refused-topic-healthy
title: A group cannot commit while its topic is healthy
tags: [groups]
claims:
  - id: refused
    text: With the offsets topic below its min ISR a group gets COORDINATOR_NOT_AVAILABLE, although its own topic takes writes.
  - id: kept
    text: Its last commit is kept, so it goes on from there afterwards.
cluster:
  brokers: 3
topics:
  __consumer_offsets: {replicas: [1, 2, 3], config: {min.insync.replicas: 3}}
  orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}
steps:
  - produce: {value: first}
  - consume: {group: billing}
    expect: {consumed: [first]}
  - kill: 3
  - produce: {value: second}
    expect: {result: ok, claim: refused}
  - consume: {group: billing}
    expect: {result: COORDINATOR_NOT_AVAILABLE, group: billing, offset: 1, lag: 1, claim: refused}
  - start: 3
  - consume: {group: billing}
    expect: {consumed: [second], group: billing, offset: 2, redelivered: 0, claim: kept}
