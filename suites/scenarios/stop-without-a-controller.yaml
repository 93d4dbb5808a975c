name: stop-without-a-controller
title: A broker that cannot reach the controller does not finish its shutdown, and is killed
description: This is a pod whose network goes before its SIGTERM comes, and whose grace period then runs out.
tags: [network, nodes]
claims:
  - id: shutdown-waits
    text: A controlled shutdown waits for the controller, so an isolated broker outlasts a short grace period.
  - id: nothing-lost
    text: Killing that broker loses no record that was acknowledged with acks=all.
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - isolate: 1
    expect: {leader: 2, isr: [2, 3]}
  - stop: 1
    grace: 3s
    expect: {result: killed, exited: [], claim: shutdown-waits}
  - heal: all
  - start: 1
    expect: {isr: [1, 2, 3], readable: [O1], violates: [], claim: nothing-lost}
