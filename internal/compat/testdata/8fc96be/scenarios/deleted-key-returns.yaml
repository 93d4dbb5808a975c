name: deleted-key-returns
title: A key that was deleted comes back from a replica that missed its tombstone
tags: [compaction, defect]
description: >-
  The tombstone is written, and expires, while broker 3 is down. The writes of another key roll segments, so that the cleaner can act.
claims:
  - id: deleted-key-stays-deleted
    text: A key that has been deleted with an acknowledged tombstone is never read again.
    source: Kafka documentation, Log Compaction
    verdict: refuted
cluster:
  config: {log.cleaner.backoff.ms: 200}
topics:
  users:
    replicas: [1, 3, 2]
    config: {cleanup.policy: compact, segment.ms: 200, delete.retention.ms: 500, min.cleanable.dirty.ratio: 0.001, min.insync.replicas: 2}
steps:
  - produce: {key: ada, value: A1}
    expect: {latest: {ada: A1}}
  - stop: 3
  - produce: {key: ada, tombstone: true}
    expect: {result: ok, latest: {}}
  - produce: {key: other, value: F1}
  - wait: 400ms
  - produce: {key: other, value: F2}
  - wait: 400ms
  - produce: {key: other, value: F3}
  - wait: 400ms
  - produce: {key: other, value: F4}
  - wait: 400ms
  - produce: {key: other, value: F5}
  - wait: 400ms
  - produce: {key: other, value: F6}
  - wait: 400ms
  - produce: {key: other, value: F7}
  - wait: 400ms
  - produce: {key: other, value: F8}
  - wait: 400ms
  - start: 3
    expect: {isr: [1, 2, 3], latest: {other: F8}, violates: [replicas-agree]}
  - stop: 1
    expect:
      - {latest: {other: F8}, claim: deleted-key-stays-deleted}
      - {leader: 3, latest: {ada: A1, other: F8}, violates: [replicas-agree]}
