# A rack has two of these nodes.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: wider-than-a-rack
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v7
  hardware: h100-racked
  gpus: 24 # error[topology-too-small]: the 3 pods of wider-than-a-rack must share a rack
  traits:
    - topology: {within: rack}
