name: kafka-19212
title: A move to a new leader is not logged as an unclean election
description: The new replica joins the ISR and becomes the leader in one change. With the bug, the controller calls that change UNCLEAN.
tags: [regressions]
bug: {ticket: KAFKA-19212, releases: "<4.1"}
cluster: {brokers: 2}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
  - reassign: {replicas: [2]}
    expect:
      leader: 2
      log: {node: c1, matches: UNCLEAN partition change, count: 0}
