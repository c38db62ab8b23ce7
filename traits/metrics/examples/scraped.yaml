# Prometheus reaches the metrics port, and no other.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 1
  ports: {metrics: 8002}
  traits:
    - metrics: {port: metrics}
