# For an image that must start as root.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: legacy-train
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/legacy:2019.4
  gpus: 1
  traits: [run-as-root]
