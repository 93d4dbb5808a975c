name: upgrade-blocked-by-gone-broker
title: A broker that is long gone blocks the end of an upgrade until it is unregistered
tags: [upgrade, members]
claims:
  - id: running-nodes-are-enough
    text: An upgrade can be finalized once every running node has the new version.
    source: Kafka documentation, Upgrading
    verdict: [{when: {kafka: ">=3.7"}, verdict: refuted}]
cluster:
  brokers: 2
  kafka: "3.6"
topics:
  orders:
    replicas: [1]
steps:
  - produce: {value: O1}
  - kill: 2
  - roll: {nodes: [c1, 1], to: current}
  - finalize: current
    expect:
      - {result: ok, claim: running-nodes-are-enough}
      - {when: {kafka: ">=3.7"}, result: INVALID_UPDATE_VERSION}
  - unregister: 2
  - finalize: current
  - produce: {value: O2}
    expect: {readable: [O1, O2]}
