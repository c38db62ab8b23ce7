# Every pod of a run has the same number of GPUs.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: uneven
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 11 # error[uneven-split]: ask for 10 or 12
