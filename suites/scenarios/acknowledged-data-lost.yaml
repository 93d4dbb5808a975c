name: acknowledged-data-lost
title: After an unclean election, the old leader's return destroys the last copy
tags: [election, loss]
claims:
  - id: on-request
    text: An unclean election that is asked for works on every version, whatever the setting says.
  - id: lost-for-good
    text: The old leader truncates what the new one lacks, so acknowledged acks=all records are gone for good.
cluster:
  brokers: 2
topics:
  orders:
    replicas: [1, 2]
steps:
  - produce: {value: O1}
  - isolate: 2
  - produce: {values: [O2, O3]}
    expect: {result: ok, isr: [1]}
  - stop: 1
  - heal: all
    expect: {leader: none}
  - elect: unclean
    expect: {leader: 2, isr: [2], claim: on-request}
  - produce: {value: O4}
    note: Broker 1 still has O2 and O3 on its disk.
    expect: {result: ok, leo: {1: 3, 2: 2}}
  - start: 1
    expect: {isr: [1, 2], leo: {1: 2, 2: 2}, readable: [O1, O4], lost: [O2, O3], claim: lost-for-good}
