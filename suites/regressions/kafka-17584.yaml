name: kafka-17584
title: Retention in minutes outlasts a change of another log setting
description: With the bug, any dynamic change of the log defaults puts retention back to seven days.
tags: [regressions]
bug: {ticket: KAFKA-17584, releases: ["<3.7.2", "3.8.0"]}
cluster:
  brokers: 1
  config: {log.retention.minutes: 1, log.retention.check.interval.ms: 500}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
  - alter: {cluster: true, config: {message.max.bytes: 2000000}}
  - wait: 63s
    expect: {log_start: 1}
