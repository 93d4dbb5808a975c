name: topic-made-again
title: A topic is deleted and made again while one of its replicas is down
tags: [topics, versions, defect]
claims:
  - id: replica-follows-the-new-topic
    text: A broker that returns with the files of a deleted topic joins the ISR of the new topic of that name.
    source: KAFKA-14616
    verdict: [{when: {kafka: "<3.7"}, verdict: refuted}]
topics:
  orders:
    replicas: [1, 2, 3]
steps:
  - produce: {values: [O1, O2]}
  - stop: 3
  - delete_topic: orders
  - create_topic: {name: orders, replicas: [1, 2, 3]}
  - produce: {value: N1}
    expect: {isr: [1, 2], readable: [N1], lost: []}
  - start: 3
    expect: {isr: [1, 2, 3], leo: {3: 1}, claim: replica-follows-the-new-topic}
  - roll: {nodes: 3}
    expect: {isr: [1, 2, 3], leo: {3: 1}, violates: []}
