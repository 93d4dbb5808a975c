name: deleted-records-return
title: Deleted records come back when their broker is killed before its next checkpoint
tags: [retention]
claims:
  - id: deletion-needs-only-the-isr
    text: A deletion of records is answered once the in-sync replicas have it.
    source: a common belief
    verdict: refuted
  - id: deleted-records-stay-deleted
    text: Once a deletion has been acknowledged, no consumer reads those records again.
    source: KIP-107, Add deleteRecordsBefore() API in AdminClient
    verdict: refuted
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {values: [O1, O2, O3]}
  - delete_records: {before: 4}
    expect: {result: OFFSET_OUT_OF_RANGE, log_start: 0}
  - delete_records: {before: 1}
    expect: {log_start: 1, readable: [O2, O3]}
  - cut: {from: 2, to: 1, traffic: replication}
  - produce: {value: O4}
    expect: {isr: [1]}
  - delete_records: {before: 2, timeout: 1s}
    expect:
      - {result: ok, claim: deletion-needs-only-the-isr}
      - {result: REQUEST_TIMED_OUT, log_start: 2}
  - kill: [2, 1]
  - start: 1
    expect: {readable: [O3, O4], claim: deleted-records-stay-deleted}
