# The trials that run at once are admitted together.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: too-wide
spec:
  type: sweep
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 8 # error[quota-exceeded]: needs 40 h100 GPUs
  command: [python, train.py]
  grid:
    SEED: [1, 2, 3, 4, 5, 6]
  parallel: 5
