name: kafka-15489
title: A controller that is cut from the others stops leading
description: With the bug, two controllers act as the leader for as long as the cut lasts.
tags: [regressions]
bug: {ticket: KAFKA-15489, releases: "<3.7"}
cluster: {brokers: 1, controllers: 3}
topics:
  orders: {replicas: [1]}
steps:
  - cut: {from: controller, to: [c1, c2, c3], mutual: true}
    expect: {active: controller}
