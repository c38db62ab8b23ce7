# The launchers are a fixed choice.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: launcher
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  launcher: slurm # error[invalid-value]: jobset
