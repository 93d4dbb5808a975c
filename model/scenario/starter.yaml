# A Highwater scenario. `highwater predict FILE` checks it on the model, at once;
# `highwater run FILE` plays it on real Kafka. `highwater schema` lists every key.
title: An acknowledged write survives the loss of its leader

# Each claim is confirmed or refuted by the expectations that name it.
claims:
  - id: no-loss
    text: A write acknowledged with acks=all is still readable after its leader dies.

cluster:
  brokers: 3

topics:
  orders:
    replicas: [1, 2, 3] # one partition, led by broker 1
    config: {min.insync.replicas: 2}

# A step has one verb. Its expectations are checked when the cluster has settled.
steps:
  - produce: {value: O1, acks: all}
    expect: {result: ok, isr: [1, 2, 3], hw: 1}

  - kill: 1
    expect:
      - {leader: 2, isr: [2, 3]}
      - {readable: [O1], lost: [], claim: no-loss}

  - produce: {value: O2}
    note: Two replicas still meet min.insync.replicas.
    expect: {result: ok, hw: 2}

  - start: 1
    expect: {isr: [1, 2, 3], readable: [O1, O2]}
