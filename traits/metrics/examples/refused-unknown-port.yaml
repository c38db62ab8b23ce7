# The port is not declared.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 1
  traits:
    - metrics: {port: stats}  # error[invalid-value]: ranker has no port called stats; it has http
