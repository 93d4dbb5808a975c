name: kafka-19975
title: A dead replica that a move does not touch does not hold it up
description: With the bug, the move stays open until that replica is back.
tags: [regressions]
bug: {ticket: KAFKA-19975, releases: ">=3.8, <4.3"}
cluster: {brokers: 3}
topics:
  orders: {replicas: [1, 2]}
steps:
  - stop: 2
  - reassign: {replicas: [1, 2, 3]}
    expect: {isr: [1, 3], adding: []}
