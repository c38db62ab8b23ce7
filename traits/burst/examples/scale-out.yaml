# Larger than the tenant's 32 GPUs, so it waits until others are idle.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: scale-out
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 48
  command: [torchrun, train.py]
  traits: [burst]
