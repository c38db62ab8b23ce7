# The tenant's whole guarantee, as four whole nodes. The head and the submitter fit beside the workers.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: tune
spec:
  type: ray-job
  env: prod
  image: ghcr.io/acme/ray-tune:v2
  gpus: 32
  command: [python, tune.py, --samples, 64]
  timeLimit: 12h
