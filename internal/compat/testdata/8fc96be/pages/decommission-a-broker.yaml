cluster: {brokers: 4}
topics:
  orders:
    assignment: [[4, 1, 2], [2, 3, 4]]
    config: {min.insync.replicas: 2}
  __consumer_offsets: {replicas: [4, 2, 3]}
steps:
  - produce: {topic: orders, value: O1}
after:
  - expect:
      - {drained: 4, fenced: []}
      - {topic: orders, isr: [1, 2, 3], lost: []}
