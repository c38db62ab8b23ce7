# Two whole nodes, each with all its devices and rails.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: fabric
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  command: [torchrun, train.py]
  traits: [rdma]
