name: kafka-20247
title: A controller whose registration times out tries again
description: With the bug it waits for ever for the answer.
tags: [regressions]
bug: {ticket: KAFKA-20247, releases: [">=3.7, <4.0.2", ">=4.1, <4.1.3", "4.2.0"]}
requires: {kafka: ">=3.7"}
cluster: {brokers: 1}
steps:
  - hold: {request: ControllerRegistration, from: c1}
  - roll: {nodes: c1}
    id: restart
  - wait: 7s
    expect: {log: {node: c1, matches: Our registration has been persisted}, since: restart}
  - release: all
