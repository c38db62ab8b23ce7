# A gRPC port beside the HTTP one, and probes of its own.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 1
  ports: {grpc: 8001}
  probes:
    readiness: {path: /v2/health/ready, period: 5s}
    liveness: {path: /v2/health/live, failures: 6}
