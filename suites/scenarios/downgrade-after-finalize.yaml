name: downgrade-after-finalize
title: A broker cannot go back to a release that is older than the cluster's metadata version
tags: [roll, nodes]
requires: {kafka: ">=4.0"}
claims:
  - id: old-release-exits
    text: Once the metadata version is that of 4.x, a broker that is restarted on 3.9 exits.
  - id: way-back
    text: Restarted on the cluster's own release, that broker rejoins with its records.
cluster:
  brokers: 2
  # A broker that the controller will not register exits after this long. Kafka's default is a minute.
  config: {initial.broker.registration.timeout.ms: 8000}
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {value: O1}
  - roll: {nodes: 2, to: "3.9"}
    expect: {result: exited, exited: [2], isr: [1], claim: old-release-exits}
  - roll: {nodes: 2, to: current}
    expect: {result: ok, exited: [], isr: [1, 2], leo: {2: 1}, claim: way-back}
