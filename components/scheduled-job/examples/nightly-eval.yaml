# Every working day at half past two, in its turn in the queue.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: nightly-eval
spec:
  type: scheduled-job
  env: prod
  image: ghcr.io/acme/evals:v7
  gpus: 2
  command: [python, evaluate.py]
  schedule: "30 2 * * mon-fri"
  timeZone: Europe/Berlin
  timeLimit: 4h
