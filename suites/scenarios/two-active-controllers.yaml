name: two-active-controllers
title: A controller that is cut from the others goes on leading before 3.7, and keeps the brokers with it
tags: [quorum, versions]
claims:
  - id: one-active-controller
    text: At most one controller acts as the leader for long, so brokers follow the one with the majority.
    source: KAFKA-15489
    verdict: [{when: {kafka: "<3.7"}, verdict: refuted}]
cluster:
  brokers: 1
  controllers: 3
topics:
  orders:
    replicas: [1]
steps:
  - cut: {from: controller, to: [c1, c2, c3], mutual: true}
    as: old
    expect:
      - {active: controller, claim: one-active-controller}
      - {when: {kafka: "<3.7"}, active: [old, controller]}
      - {fenced: []}
  - heal: all
    expect: {active: controller, fenced: [], leader: 1}
