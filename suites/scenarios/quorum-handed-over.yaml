name: quorum-handed-over
title: A dynamic quorum is handed to a controller that the brokers have never met
tags: [quorum]
requires: {kafka: ">=3.9"}
cluster:
  brokers: 2
  controllers: 1
  quorum: dynamic
topics:
  orders:
    replicas: [1, 2]
steps:
  - add_controller: c5
  - remove_controller: c1
    note: The brokers find c5 because it is among their bootstrap servers. With c1 alone there, they would be fenced.
    expect: {voters: [c5], fenced: []}
  - kill: c1
  - stop: 1
    expect: {leader: 2}
  - start: 1
    expect: {isr: [1, 2], fenced: []}
