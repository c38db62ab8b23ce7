# These nodes are in racks, and no blocks are declared.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: unknown-level
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v7
  hardware: h100-racked
  gpus: 16
  traits:
    - topology: {within: block} # error[invalid-value]: h100-racked has no block level; it has node, rack
