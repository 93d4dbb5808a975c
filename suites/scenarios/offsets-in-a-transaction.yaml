name: offsets-in-a-transaction
title: Offsets that are sent to a transaction count only once it commits
tags: [transactions, groups]
claims:
  - id: offsets-follow-the-transaction
    text: A group's offsets that are committed in a transaction take effect with it, or not at all, also across a change of coordinator.
topics:
  orders: {replicas: [1, 2, 3]}
  invoices: {replicas: [2, 3, 1]}
steps:
  - produce: {topic: orders, values: [O1, O2]}
  - producer: copy
  - consume: {group: billing, topic: orders, member: one, producer: copy, count: 1}
    expect: {consumed: [O1], group: billing, offset: none}
  - produce: {topic: invoices, producer: copy, value: I1}
  - abort: copy
    expect: {group: billing, topic: orders, offset: none, claim: offsets-follow-the-transaction}
  - consume: {group: billing, topic: orders, member: one, producer: copy}
    expect: {consumed: [O1, O2]}
  - produce: {topic: invoices, producer: copy, values: [I2, I3]}
  - stop: coordinator:billing
    as: former
  - commit: copy
    expect:
      - {group: billing, topic: orders, offset: 2, claim: offsets-follow-the-transaction}
      - {topic: invoices, committed: [I2, I3]}
  - leave: one
    expect: {healthy: false}
  - start: former
    expect: {healthy: true}
