# The cluster that `make blind` upgrades. It names no version, so that it can start from any.
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaNodePool
metadata: {name: controllers, labels: {strimzi.io/cluster: shop}}
spec: {replicas: 1, roles: [controller]}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaNodePool
metadata: {name: brokers, labels: {strimzi.io/cluster: shop}}
spec: {replicas: 2, roles: [broker]}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata: {name: shop}
spec:
  kafka:
    config: {num.recovery.threads.per.data.dir: 4}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaTopic
metadata: {name: payments, labels: {strimzi.io/cluster: shop}}
spec:
  partitions: 2
  replicas: 2
  config: {min.insync.replicas: 2, message.downconversion.enable: false}
