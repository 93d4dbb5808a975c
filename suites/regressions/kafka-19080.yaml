name: kafka-19080
title: A topic's segments cannot be smaller than 1 MiB
description: 4.0 brought that limit. With the bug, it holds for the broker's default but not for a topic.
tags: [regressions]
bug: {ticket: KAFKA-19080, releases: ">=4.0, <4.1"}
requires: {kafka: ">=4.0"}
cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - alter: {config: {segment.bytes: 1024}}
    expect: {result: INVALID_CONFIG}
