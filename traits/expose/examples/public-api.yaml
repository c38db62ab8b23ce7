# Requests for /v1 on api.NAMESPACE.DOMAIN reach it.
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
    - expose: {host: api, path: /v1}
