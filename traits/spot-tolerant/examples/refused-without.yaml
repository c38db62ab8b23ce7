# Spot hardware takes only what says that it can bear it.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: without
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/augment:0.9.0
  gpus: 8
  hardware: h100-spot # error[trait-required]: add spot-tolerant to traits
