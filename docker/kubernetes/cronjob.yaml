apiVersion: v1
kind: Namespace
metadata:
  name: fraudsieve
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The identity of the job and of the Dask workers. Bind it to a cloud role, or create the secret `storage`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fraudsieve
  namespace: fraudsieve
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: train
  namespace: fraudsieve
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      activeDeadlineSeconds: 14400
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # An eviction does not use up an attempt.
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          # Exit 2 is bad input, which a retry would not mend.
          - action: FailJob
            onExitCodes: { containerName: fraudsieve, operator: In, values: [2] }
      template:
        metadata:
          labels:
            app.kubernetes.io/name: fraudsieve
        spec:
          restartPolicy: Never
          serviceAccountName: fraudsieve
          enableServiceLinks: false
          containers:
            - name: fraudsieve
              image: registry.example.com/fraudsieve:0.1.0
              args: [train]
              env:
                - { name: FRAUDSIEVE_PATHS__DATA, value: "s3://example-bucket/labelled" }
                - { name: FRAUDSIEVE_PATHS__STORE, value: "s3://example-bucket/store" }
                - { name: FRAUDSIEVE_WINDOW__LENGTH, value: 90d }
                - { name: FRAUDSIEVE_WINDOW__DELAY, value: 7d }
                # A retry on the same day then takes the same window.
                - { name: FRAUDSIEVE_WINDOW__ALIGN, value: 1d }
                # Without these two, the job works within its own pod and needs no Dask cluster.
                - { name: FRAUDSIEVE_CLUSTER__SCHEDULER, value: "tcp://dask-scheduler:8786" }
                - { name: FRAUDSIEVE_CLUSTER__WAIT, value: 10m }
              envFrom:
                - secretRef: { name: storage, optional: true }
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { cpu: "2", memory: 4Gi }
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
                seccompProfile: { type: RuntimeDefault }
              volumeMounts: [{ name: tmp, mountPath: /tmp }]
          volumes:
            - { name: tmp, emptyDir: { sizeLimit: 10Gi } }
