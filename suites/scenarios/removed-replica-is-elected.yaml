name: removed-replica-is-elected
title: A dropped replica that stayed in the ELR is elected with an empty log
description: >
  This is a defect in Kafka: a record acknowledged with acks=all is lost, with no unclean election and no lost disk.
  The last step expects the loss, so the scenario will fail on the first version that fixes it.
tags: [elr, reassignment, loss]
requires: {elr: true}
cluster:
  brokers: 4
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 3}
steps:
  - produce: {value: O1}
    expect: {result: ok}
  - reassign: {replicas: [1, 2]}
    note: Broker 3 deletes its log, and stays in the ELR.
    expect: {elr: [3]}
  - stop: 3
  - stop: 1
  - stop: 2
  - reassign: {replicas: [3, 1, 2]}
    note: Broker 4 holds no replica. It is there to take this request.
  - start: 3
    expect: {leader: 3, lost: [O1], violates: [no-loss]}
