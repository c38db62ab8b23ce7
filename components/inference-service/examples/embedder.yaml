# Two replicas behind the Service embedder, on port 8080.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: embedder
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/embedder:2.1.0
  gpus: 1
  port: 8080
  replicas: 2
