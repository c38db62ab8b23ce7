# On spot nodes. Losing one uses up no retry.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: augment
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/augment:0.9.0
  gpus: 8
  hardware: h100-spot
  traits: [spot-tolerant]
