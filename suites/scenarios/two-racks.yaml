name: two-racks
title: With two racks, losing the wrong one stops acks=all
tags: [racks, min-isr]
claims:
  - id: racks-always-suffice
    text: Rack-aware placement always leaves enough in-sync copies when a rack is lost.
    source: https://monedula.dev/kafka-simulator/scenarios/rack-aware-placement/
    verdict: refuted
cluster:
  racks: {a: [1, 2], b: [3]}
topics:
  orders:
    partitions: 3
    replication_factor: 3
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1, partition: all}
    expect: {result: ok, racks: 2}
  - kill: rack:a
    expect: {leader: 3, isr: [3]}
  - produce: {value: O2, partition: all}
    expect:
      - {result: ok, claim: racks-always-suffice}
      - {result: NOT_ENOUGH_REPLICAS, readable: [O1]}
