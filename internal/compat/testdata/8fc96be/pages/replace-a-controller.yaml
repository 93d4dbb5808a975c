cluster: {brokers: 2, controllers: 3, quorum: dynamic}
topics:
  orders: {replicas: [1, 2]}
steps:
  - kill: c3
    expect: {voters: [c1, c2, c3]}
after:
  - expect: {voters: [c1, c2, c3]}
  - kill: c1
    note: The quorum now needs the new controller's vote.
  - stop: 1
    expect: {leader: 2}
