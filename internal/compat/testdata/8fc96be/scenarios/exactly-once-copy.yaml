name: exactly-once-copy
title: A transactional copy takes each record once through broker faults
tags: [transactions, groups, load]
claims:
  - id: exactly-once
    text: A loop that commits its output and its offsets in one transaction copies each committed input exactly once, although its coordinators and leaders fail.
cluster:
  brokers: 3
topics:
  __transaction_state: {replicas: [1, 2, 3]}
  __consumer_offsets: {replicas: [2, 3, 1], config: {min.insync.replicas: 2}}
  orders:
    assignment: [[1, 2, 3], [2, 3, 1]]
    config: {min.insync.replicas: 2}
  invoices:
    assignment: [[2, 3, 1], [1, 2, 3]]
    config: {min.insync.replicas: 2}
steps:
  - load: {name: orders, topic: orders, rate: 60, transactional: true, group: billing, members: 2, copy_to: invoices}
  - wait: 1s
  - kill: txn:orders
    as: killed
  - start: killed
  - pause: coordinator:billing
    as: paused
  - resume: paused
  - wait: 1s
  - load: {stop: orders}
    expect: {load: orders, acknowledged: {min: 1}, lost: 0, duplicated: 0, reordered: 0, claim: exactly-once}
