name: kafka-16583
title: A broker restarts after a move, in an upgrade that is not finalized
description: With the bug, the moved replica gets a directory that the old metadata version cannot hold, and the broker cannot load its metadata.
tags: [regressions]
bug: {ticket: KAFKA-16583, releases: "3.7.0"}
cluster: {brokers: 2, kafka: "3.6"}
topics:
  orders: {replicas: [1]}
steps:
  - reassign: {replicas: [1, 2]}
    expect: {isr: [1, 2]}
  - roll: {nodes: 2, to: current}
    expect: {result: ok, isr: [1, 2]}
