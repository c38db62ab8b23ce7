# Sidecars come out of the pod's CPU and memory, never on top.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: greedy-sidecar
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 1
  memory: 8Gi
  sidecars: [{name: cache, memory: 8Gi}] # error[invalid-value]: leave the main container nothing
