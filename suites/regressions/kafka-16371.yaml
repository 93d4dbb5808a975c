name: kafka-16371
title: A commit that is refused for one partition leaves the group's offsets readable
description: One partition has too much metadata. With the bug, its offset stays pending, and no consumer can start.
tags: [regressions]
bug: {ticket: KAFKA-16371, releases: "<3.7.1"}
cluster: {brokers: 1}
topics:
  orders: {assignment: [[1], [1]]}
steps:
  - produce: {partition: all, value: O1}
  - consume: {group: billing, metadata: [0, 5KB]}
    expect: {result: OFFSET_METADATA_TOO_LARGE}
  - consume: {group: billing}
    expect: {result: ok, consumed: [O1]}
