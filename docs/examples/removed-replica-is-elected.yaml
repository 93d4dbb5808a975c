name: removed-replica-is-elected
title: A dropped replica that stayed in the ELR is elected with an empty log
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
  - stop: 3
  - stop: 1
  - stop: 2
  - reassign: {replicas: [3, 1, 2]}
  - start: 3
    expect: {leader: 3, lost: [O1]}
