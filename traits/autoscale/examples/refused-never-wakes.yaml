# GPU use stays at zero once the last pod is gone.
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
    - autoscale: {min: 0, max: 4, gpuUse: 70}  # error[invalid-value]: nothing would start it again
