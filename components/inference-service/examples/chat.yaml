# Scales on the length of its queue, and is ready only once the model is loaded.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: chat
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/chat:1.8.2
  gpus: 2
  args: [--tensor-parallel-size, 2]
  replicas: {min: 1, max: 4}
  scaleOn: {metric: requests_waiting, average: 5}
  healthPath: /health
  startupTimeout: 30m
