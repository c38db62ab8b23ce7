# It writes to CHECKPOINT_DIR, and finds it again after a preemption or a failure.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: resumable
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  launcher: jobset
  command: [torchrun, train.py]
  traits:
    - checkpoint: {volume: saved}
---
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: saved
spec:
  type: volume
  env: prod
  size: 2Ti
  storageClass: shared
