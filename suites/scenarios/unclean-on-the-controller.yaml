name: unclean-on-the-controller
title: The controller's own setting decides whether an election may be unclean
tags: [unclean]
claims:
  - id: controller-decides
    text: With unclean.leader.election.enable in the controller's file alone, a replica outside the ISR is elected.
    verdict:
      - {when: {kafka: "<3.9"}, verdict: refuted}
cluster:
  brokers: 2
  config: {unclean.leader.election.enable: false}
  controller_config: {unclean.leader.election.enable: true}
topics:
  orders: {replicas: [1, 2]}
steps:
  - drop: {request: BrokerHeartbeat, from: 1}
    note: One lost heartbeat costs no broker its session.
    expect: {fenced: []}
  - stop: 2
  - produce: {value: O1}
  - stop: 1
  - start: 2
    expect: {leader: 2, claim: controller-decides}
  - elect: unclean
    expect: {result: [ok, ELECTION_NOT_NEEDED], lost: [O1]}
