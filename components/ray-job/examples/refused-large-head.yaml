# The head comes out of a worker's share.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: large-head
spec:
  type: ray-job
  env: prod
  image: ghcr.io/acme/ray-tune:v2
  gpus: 1
  command: [python, tune.py]
  head: {cpu: 16} # error[invalid-value]: make the head smaller
