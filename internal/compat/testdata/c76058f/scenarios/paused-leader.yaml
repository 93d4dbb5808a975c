name: paused-leader
title: A short pause of the leader passes unnoticed; a long one costs it the lead
tags: [election, isr]
claims:
  - id: short-pause
    text: A pause well within the session changes nothing.
  - id: long-pause
    text: A leader that is paused for a session is replaced, and returns as a follower.
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {value: O1}
  - pause: leader
    as: sleeper
    settle: false
  - wait: 0.25 session
  - resume: sleeper
    expect: {leader: 1, isr: [1, 2], claim: short-pause}
  - pause: sleeper
    expect: {leader: 2, isr: [2], claim: long-pause}
  - produce: {value: O2}
  - resume: sleeper
    expect: {leader: 2, isr: [1, 2], leo: {1: 2}, claim: long-pause}
