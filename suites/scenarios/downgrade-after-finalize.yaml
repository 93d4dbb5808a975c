name: downgrade-after-finalize
title: A controller cannot go back to a release that is older than the cluster's metadata version
tags: [roll, nodes]
requires: {kafka: ">=4.0"}
claims:
  - id: old-release-exits
    text: Once the metadata version is that of 4.x, a controller that is restarted on 3.9 exits.
  - id: leader-goes-on
    text: While that controller is down, a partition whose ISR needs no change still takes writes.
cluster:
  brokers: 1
topics:
  orders:
    replicas: [1]
steps:
  - produce: {value: O1}
  - roll: {nodes: c1, to: "3.9"}
    expect: {result: exited, exited: [c1], claim: old-release-exits}
  - produce: {value: O2}
    expect: {result: ok, readable: [O1, O2], claim: leader-goes-on}
