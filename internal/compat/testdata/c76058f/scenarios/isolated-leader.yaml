name: isolated-leader
title: An isolated leader keeps acknowledging acks=1, and then throws it away
tags: [network, acks, loss, truncation]
claims:
  - id: two-leaders
    text: A leader that is cut off from the cluster goes on acknowledging acks=1 after it has been replaced.
  - id: acks-all-is-safe
    text: It cannot acknowledge acks=all.
  - id: thrown-away
    text: When the network heals, it truncates all that it took meanwhile.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - isolate: 1
    expect: {leader: 2, isr: [2, 3]}
  - produce: {value: stale, acks: 1, via: 1}
    expect: {result: ok, claim: two-leaders}
  - produce: {value: unsafe, acks: all, via: 1, timeout: 300ms}
    expect: {result: REQUEST_TIMED_OUT, claim: acks-all-is-safe}
  - produce: {value: O2}
    expect: {result: ok, leo: {1: 3, 2: 2}}
  - heal: all
    expect: {isr: [1, 2, 3], leo: {1: 2}, readable: [O1, O2], lost: [stale], claim: thrown-away}
  - produce: {value: misdirected, via: 1}
    expect: {result: NOT_LEADER_OR_FOLLOWER}
