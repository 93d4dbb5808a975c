name: controller-failover
title: Three controllers lose the active one, and carry on
tags: [controllers]
claims:
  - id: brokers-unmoved
    text: Losing the active controller changes no leader and no ISR, and writes go on.
  - id: successor-works
    text: The new controller handles a broker's shutdown as the old one would.
cluster:
  brokers: 2
  controllers: 3
topics:
  orders:
    replicas: [1, 2]
steps:
  - kill: controller
    expect: {leader: 1, isr: [1, 2], fenced: [], claim: brokers-unmoved}
  - produce: {value: O1}
    expect: {result: ok, claim: brokers-unmoved}
  - stop: 1
    expect: {leader: 2, isr: [2], readable: [O1], claim: successor-works}
