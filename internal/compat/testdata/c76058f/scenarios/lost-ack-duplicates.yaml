name: lost-ack-duplicates
title: A lost acknowledgement makes a retrying producer write twice, unless it is idempotent
tags: [acks, load]
claims:
  - id: stored-unanswered
    text: A write whose acknowledgement is lost is stored all the same.
  - id: retries-duplicate
    text: A producer that retries without idempotence stores records twice.
  - id: idempotence-prevents-it
    text: An idempotent producer stores each record once, however often it resends.
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
  events:
    replicas: [1, 2]
steps:
  - load: {name: plain, topic: events, rate: 50, retries: 100}
  - load: {name: idempotent, topic: events, rate: 50, idempotent: true}
  - drop_acks: 1
  - produce: {topic: orders, value: O1}
    expect: {result: no_reply, readable: [O1], claim: stored-unanswered}
  - wait: 500ms
  - heal: all
  - load: {stop: plain}
    expect: {load: plain, duplicated: {min: 1}, lost: 0, claim: retries-duplicate}
  - load: {stop: idempotent}
    expect: {load: idempotent, duplicated: 0, lost: 0, reordered: 0, claim: idempotence-prevents-it}
