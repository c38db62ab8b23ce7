# Two nodes behind the same switch.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: one-rack
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v7
  hardware: h100-racked
  gpus: 16
  traits:
    - topology: {within: rack}
