name: kafka-14616
title: A broker that was away while a topic was made again follows the new topic
description: With the bug, the deleted topic's files keep the broker out of the ISR until its next restart.
tags: [regressions]
bug: {ticket: KAFKA-14616, releases: "<3.7"}
cluster: {brokers: 2}
topics:
  orders: {replicas: [1, 2]}
steps:
  - produce: {value: O1}
  - stop: 2
  - delete_topic: orders
  - create_topic: {name: orders, replicas: [1, 2]}
  - produce: {value: N1}
  - start: 2
    expect: {isr: [1, 2], readable: [N1]}
