name: kafka-19851
title: A topic with a setting that 4.0 removed can still be altered after the upgrade
description: With the bug, the controller refuses every change for the sake of the setting that it no longer knows.
tags: [regressions]
bug: {ticket: KAFKA-19851, releases: ">=4.0, <4.2.1"}
cluster: {brokers: 1, kafka: "3.9"}
topics:
  orders: {replicas: [1], config: {message.downconversion.enable: false}}
steps:
  - roll: {nodes: [c1, 1], to: current}
  - alter: {config: {retention.ms: 86400000}}
    expect: {result: ok}
