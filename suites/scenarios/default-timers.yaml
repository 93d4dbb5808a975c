name: default-timers
title: The timers that Kafka ships with
tags: [config, lag]
claims:
  - id: ten-second-lag
    text: replica.lag.time.max.ms defaults to 10 seconds.
    source: Diagnosing NotEnoughReplicas Errors and ISR Churn in Apache Kafka
    verdict: refuted
  - id: shipped-timers
    text: The lag limit defaults to 30 seconds, a broker's session to 9 and its heartbeat to 2.
cluster:
  brokers: 1
  timers: default
steps:
  - expect:
      - {node: 1, config: {replica.lag.time.max.ms: 10000}, claim: ten-second-lag}
      - node: 1
        config: {replica.lag.time.max.ms: 30000, broker.session.timeout.ms: 9000, broker.heartbeat.interval.ms: 2000}
        claim: shipped-timers
