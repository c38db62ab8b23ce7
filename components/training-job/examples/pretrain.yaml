# Two nodes, admitted together. torchrun finds its peers without any flag.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: pretrain
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  command: [torchrun, train.py]
  priority: high
  retries: 5
  gracePeriod: 10m
