# When one rank fails, all of them start again.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: gang
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  launcher: jobset
  command: [torchrun, train.py]
  timeLimit: 7d
