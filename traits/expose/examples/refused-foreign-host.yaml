# A hostname under another tenant's namespace.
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
    - expose: {host: api.team-prod}  # error[invalid-value]: one lower-case word without dots
