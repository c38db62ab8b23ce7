# The service fills the guarantee, so its canary has no room.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 8
  replicas: 4  # error[quota-exceeded]: needs 40 h100 GPUs
  traits:
    - canary: {image: "ghcr.io/acme/ranker:3.1"}
