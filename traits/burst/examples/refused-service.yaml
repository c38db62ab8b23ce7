# A service's minimum must fit the guarantee.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: service
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/chat:1.8.2
  gpus: 1
  traits: [burst] # error[trait-mismatch]: does not apply to type inference-service
