name: open-transaction-holds-back
title: An open transaction holds other records back
tags: [transactions]
claims:
  - id: held
    text: A read_committed consumer gets nothing beyond the start of an open transaction, whoever wrote it.
  - id: freed
    text: Aborting that transaction lets the others through.
cluster:
  brokers: 1
topics:
  orders: {replicas: [1]}
steps:
  - producer: slow
  - producer: quick
  - produce: {value: before}
  - produce: {producer: slow, value: open}
  - produce: {producer: quick, value: paid}
  - commit: quick
  - produce: {value: plain}
    expect: {hw: 5, lso: 1, readable: [before, open, paid, plain], committed: [before], claim: held}
  - consume: {group: billing, isolation: committed}
    expect: {consumed: [before], group: billing, offset: 1, lag: 4, claim: held}
  - abort: slow
    expect: {lso: 6, committed: [before, paid, plain], claim: freed}
  - consume: {group: billing, isolation: committed}
    expect: {consumed: [paid, plain], group: billing, offset: 6, lag: 0, skipped: 0, claim: freed}
