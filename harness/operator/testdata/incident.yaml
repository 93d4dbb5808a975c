name: incident
title: A follower lags, and then its rack is lost
cluster:
  racks: {a: [1, 2], b: [3, 4]}
topics:
  churn:
    replicas: [1, 3]
    config: {min.insync.replicas: 2}
  orders:
    assignment: [[1, 3, 4], [3, 1, 2], [4, 3, 2], [2, 1, 3]]
    config: {min.insync.replicas: 2, cleanup.policy: delete}
  single:
    replicas: [3, 4]
steps:
  - produce: {topic: churn, value: one}
  - cut: {from: 3, to: 1, traffic: replication}
  - produce: {topic: churn, value: two, acks: 1}
    expect: {isr: [1]}
  - produce: {topic: churn, value: three}
    expect: {result: NOT_ENOUGH_REPLICAS}
  - heal: all
    expect: {topic: churn, isr: [1, 3]}
  - kill: rack:b
  - reassign: {topic: orders, partition: 3, replicas: [2, 1, 4]}
    expect: {adding: [4]}
  - produce: {topic: churn, value: four}
    expect: {result: NOT_ENOUGH_REPLICAS}
