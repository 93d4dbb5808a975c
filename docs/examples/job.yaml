# Plays the catalogue on two versions in six shards. Each pod runs its Kafka nodes as processes, so it needs no
# Docker engine and no privilege. The claim highwater-results must allow ReadWriteMany.
#
#   kubectl apply -f job.yaml
#   kubectl get job highwater --watch
#   kubectl patch job highwater-report -p '{"spec": {"suspend": false}}'
#
# /results/latest points to the newest results. A restarted pod resumes its shard.
# To play everything again, delete both Jobs and apply this file again.
apiVersion: batch/v1
kind: Job
metadata:
  name: highwater
spec:
  completionMode: Indexed
  # This is also the N of --shard below.
  completions: 6
  parallelism: 6
  backoffLimitPerIndex: 1
  podFailurePolicy:
    rules:
      # A verdict or bad input would be the same the next time.
      - action: FailIndex
        onExitCodes: {containerName: highwater, operator: In, values: [1, 2, 3, 5]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: highwater
          image: registry.example/highwater:latest
          command: [sh, -c]
          # Each Job has its own folder, so --resume continues after a restarted pod and never reuses an earlier Job's runs.
          env:
            - name: JOB_UID
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          args:
            - >-
              mkdir -p "/results/$JOB_UID" && ln -sfn "$JOB_UID" /results/latest &&
              exec highwater run --runtime process --kafka 3.9,4.4 --strict --resume
              --shard "$((JOB_COMPLETION_INDEX + 1))/6" --out "/results/$JOB_UID/shard-$JOB_COMPLETION_INDEX"
          # There is no CPU limit, because a throttled broker gets fenced.
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: highwater-results}
---
# This one waits, suspended, until the first has ended.
apiVersion: batch/v1
kind: Job
metadata:
  name: highwater-report
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: highwater
          image: registry.example/highwater:latest
          command: [highwater, report, /results/latest, --strict, --out, /results/latest/merged]
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: highwater-results}
