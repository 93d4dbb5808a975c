topics:
  orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}
steps:
  - produce: {value: O1}
after:
  - expect: {lost: []}
commands:
  apt-get upgrade: ignore
