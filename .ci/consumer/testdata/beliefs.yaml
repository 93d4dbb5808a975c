claims:
  - {id: one-copy-is-enough, text: A single replica takes an acks=all write.}
  - {id: nothing-is-readable, text: The write stays hidden.}
cluster: {brokers: 1}
topics:
  orders: {replicas: [1]}
steps:
  - produce: {value: O1}
    expect:
      - {result: ok, claim: one-copy-is-enough}
      - {readable: [], claim: nothing-is-readable}
