name: kafka-16814
title: A broker starts although a replica has lost its partition.metadata
description: A crash just after a topic is created leaves such a replica. With the bug the broker cannot start.
tags: [regressions]
bug: {ticket: KAFKA-16814, releases: "3.7.0"}
cluster: {brokers: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - stop: 2
  - damage: {broker: 2, file: partition.metadata}
  - start: 2
    expect: {result: ok, isr: [1, 2]}
