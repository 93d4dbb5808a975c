name: kafka-17431
title: A broker's own dynamic setting outlasts its restart
description: The pool is doubled twice. With the bug, the broker starts from its static value, and refuses the jump to the dynamic one.
tags: [regressions]
bug: {ticket: KAFKA-17431, releases: "<4.1"}
cluster:
  brokers: 1
  config: {num.io.threads: 2, metadata.log.max.snapshot.interval.ms: 1000}
topics:
  orders: {replicas: [1]}
steps:
  - alter: {broker: 1, config: {num.io.threads: 4}}
  - alter: {broker: 1, config: {num.io.threads: 8}}
  - wait: 3s
    note: The broker writes a snapshot that has the setting.
  - roll: {nodes: 1}
  - alter: {broker: 1, config: {num.io.threads: 16}}
    expect: {result: ok}
