name: controller-replaced
title: A controller on a new volume votes again only after the old voter is removed and it is added
tags: [quorum]
requires: {kafka: ">=3.9"}
claims:
  - id: same-id-is-enough
    text: A controller that comes back with its id on a blank volume can be added to the voters as it is.
    source: a common belief about KIP-853
    verdict: refuted
  - id: remove-then-add
    text: After the old voter is removed and the new one added, the quorum survives the loss of another controller.
    source: Kafka documentation, Controller membership changes
cluster:
  brokers: 2
  controllers: 3
  quorum: dynamic
topics:
  orders:
    replicas: [1, 2]
steps:
  - kill: c3
  - replace: c3
  - add_controller: c3
    expect:
      - {result: ok, claim: same-id-is-enough}
      - {result: DUPLICATE_VOTER}
  - remove_controller: c3
    expect: {voters: [c1, c2]}
  - add_controller: c3
    expect: {voters: [c1, c2, c3]}
  - kill: c1
  - stop: 1
    expect: {leader: 2, claim: remove-then-add}
  - add_controller: c4
  - remove_controller: c1
    expect: {voters: [c2, c3, c4]}
