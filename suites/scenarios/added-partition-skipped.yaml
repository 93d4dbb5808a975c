name: added-partition-skipped
title: A group that resets to the latest offset skips the first records of a new partition
tags: [groups, topics]
claims:
  - id: group-reads-new-partitions-whole
    text: A group that has been reading a topic gets every record written to it, also after partitions are added.
    source: KAFKA-12478
    verdict: refuted
cluster:
  brokers: 1
topics:
  orders:
    replicas: [1]
steps:
  - consume: {group: billing, reset: latest}
  - add_partitions: {count: 2}
  - produce: {partition: 0, value: O1}
  - produce: {partition: 1, value: O2}
  - consume: {group: billing, reset: latest}
    expect:
      - {consumed: [O1, O2], claim: group-reads-new-partitions-whole}
      - {consumed: [O1], group: billing, skipped: 1, lag: 0}
