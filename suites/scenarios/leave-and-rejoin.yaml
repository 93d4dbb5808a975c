name: leave-and-rejoin
title: A replica leaves the ISR by a crash or a shutdown, and rejoins
tags: [isr]
claims:
  - id: write-right-after-kill
    text: A write soon after a broker is killed commits at once, since two replicas are still up.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
    verdict: refuted
  - id: two-available-suffice
    text: Writes are acknowledged whenever two replicas are available.
    source: "Choosing Kafka Producer Acks: Balancing Latency and Durability"
    verdict: refuted
  - id: always-born-full
    text: A new topic with three replicas has all three in the ISR, even with a broker down.
    source: https://monedula.dev/kafka-simulator/scenarios/live-config-changes/
    verdict: refuted
  - id: rejoins
    text: A restarted replica copies what it missed, and rejoins the ISR.
  - id: shutdown-is-prompt
    text: A broker that is shut down in order leaves the ISR at once, so writes do not wait.
cluster:
  brokers: 3
topics:
  orders:
    replicas: [1, 2, 3]
    config: {min.insync.replicas: 2}
steps:
  - produce: {value: O1}
  - kill: 3
    settle: false
  - produce: {value: O2, timeout: 0.25 session}
    note: Broker 3 is dead but still in the ISR, until its session ends.
    expect:
      - {result: ok, claim: write-right-after-kill}
      - {result: ok, claim: two-available-suffice}
      - {result: REQUEST_TIMED_OUT, isr: [1, 2], readable: [O1, O2]}
  - create_topic: {name: late, replicas: [1, 2, 3]}
    expect: {isr: [1, 2, 3], claim: always-born-full}
  - start: 3
    expect:
      - {isr: [1, 2, 3], claim: rejoins}
      - {topic: orders, leo: {3: 2}, claim: rejoins}
  - stop: 3
    settle: false
  - produce: {topic: orders, value: O3, timeout: 0.5 session}
    expect: {result: ok, isr: [1, 2], claim: shutdown-is-prompt}
