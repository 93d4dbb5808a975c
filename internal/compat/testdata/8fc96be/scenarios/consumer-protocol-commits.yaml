name: consumer-protocol-commits
title: A member commits under either group protocol
tags: [groups]
claims:
  - id: shared
    text: A group that is empty may change its protocol, and keeps its offsets.
cluster:
  brokers: 1
topics:
  orders: {assignment: [[1], [1]]}
steps:
  - produce: {values: [a, b], partition: all}
  - consume: {group: billing, count: 3, protocol: consumer}
    expect: {consumed: [a, b, a], group: billing, lag: 1}
  - consume: {group: billing, commit: false}
    expect: {consumed: [b], group: billing, lag: 1, claim: shared}
  - consume: {group: billing, protocol: consumer}
    expect: {consumed: [b], group: billing, offset: 2, redelivered: 1,  claim: shared}
