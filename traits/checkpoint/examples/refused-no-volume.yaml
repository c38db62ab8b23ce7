# Checkpoints need a volume component.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: no-volume
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 8
  traits:
    - checkpoint:
        volume: saved # error[unknown-volume]
