# A raw Job is a run. Both objects gain its hash, and the reference between them follows.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: vendor
spec:
  type: manifest
  env: prod
  reason: The vendor supports this Job only as it ships.
  lifecycle: run
  gpus: 1
  objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: settings}
      data: {PRECISION: "0.10"}
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: solve}
      spec:
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: solver
                image: ghcr.io/acme/solver:v9
                envFrom: [{prefix: SOLVER_, configMapRef: {name: settings}}]
                resources:
                  requests: {cpu: 4, memory: 16Gi}
                  limits: {memory: 16Gi, nvidia.com/gpu: 1}
