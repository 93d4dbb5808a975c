name: lost-write-breaks-sequence
title: A write that never arrives blocks the ones after it
tags: [transactions]
claims:
  - id: gap
    text: A leader refuses a batch whose sequence number leaves a gap, until the missing batch has come.
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
steps:
  - producer: pay
  - produce: {producer: pay, value: first}
  - hold: {request: Produce, client: pay}
  - produce: {producer: pay, value: second}
    expect: {result: no_reply}
  - produce: {producer: pay, value: early}
    expect: {result: OUT_OF_ORDER_SEQUENCE_NUMBER, claim: gap}
  - release: all
    expect: {result: ok}
  - produce: {producer: pay, value: third}
    expect: {result: ok, claim: gap}
  - commit: pay
    expect: {committed: [first, second, third], violates: []}
