name: kafka-15665
title: A move that drops a replica waits until the others are in sync
description: With the bug, the move ends at once, and the ISR shrinks to one replica.
tags: [regressions]
bug: {ticket: KAFKA-15665, releases: "<3.8"}
cluster: {brokers: 3}
topics:
  orders: {replicas: [1, 2, 3]}
steps:
  - stop: 2
  - reassign: {replicas: [1, 2]}
    expect: {isr: [1, 3], removing: [3]}
