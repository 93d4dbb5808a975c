name: held-up-reassignment
title: A dead replica that a move does not touch holds it up, from Kafka 3.8 to 4.2
tags: [reassignment, versions]
claims:
  - id: finishes-when-caught-up
    text: A move that adds a replica finishes once that replica has caught up.
    source: https://monedula.dev/kafka-simulator/scenarios/change-replication-factor/
    verdict: [{when: {kafka: ">=3.8, <4.3"}, verdict: refuted}]
  - id: waits-for-all
    text: A move waits until every target replica is in the ISR.
    source: https://issues.apache.org/jira/browse/KAFKA-15665
    verdict: [{when: {kafka: "<3.8"}, verdict: refuted}, {when: {kafka: ">=4.3"}, verdict: refuted}]
  - id: lowering-waits
    text: A move that lowers the replication factor waits for every target replica.
    source: https://issues.apache.org/jira/browse/KAFKA-19975
    verdict: [{when: {kafka: "<3.8"}, verdict: refuted}]
cluster:
  brokers: 3
topics:
  growing: {replicas: [1, 2]}
  shrinking: {replicas: [1, 2, 3]}
steps:
  - produce: {topic: growing, value: O1}
  - stop: 2
  - reassign: {topic: growing, replicas: [1, 2, 3]}
    expect:
      - {isr: [1, 3], leo: {3: 1}}
      - {adding: [], claim: finishes-when-caught-up}
      - {adding: [3], claim: waits-for-all}
  - reassign: {topic: shrinking, replicas: [1, 2]}
    expect: {removing: [3], claim: lowering-waits}
  - start: 2
    expect: {adding: [], removing: []}
