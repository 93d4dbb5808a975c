name: unclean-election-on
title: unclean.leader.election.enable brings a partition back, from Kafka 3.9
tags: [election, versions]
claims:
  - id: setting-is-honoured
    text: With unclean.leader.election.enable, a replica outside the ISR is elected when no other is left.
    source: https://issues.apache.org/jira/browse/KAFKA-12670
    verdict: [{when: {kafka: "<3.9"}, verdict: refuted}]
  - id: price-is-data
    text: The replica that is elected uncleanly lacks the records committed while it was away.
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
    config: {unclean.leader.election.enable: true}
steps:
  - produce: {value: O1}
  - isolate: 2
    expect: {isr: [1]}
  - produce: {value: O2}
    expect: {result: ok}
  - stop: 1
    expect: {leader: none}
  - heal: all
    expect:
      - {leader: 2, claim: setting-is-honoured}
      - {when: {kafka: ">=3.9"}, readable: [O1], lost: [O2], claim: price-is-data}
  - start: 1
    note: Before 3.9 only this brings the partition back, and with every record.
    expect:
      - {when: {kafka: "<3.9"}, leader: 1, readable: [O1, O2]}
      - {when: {kafka: ">=3.9"}, leader: 2, readable: [O1]}
