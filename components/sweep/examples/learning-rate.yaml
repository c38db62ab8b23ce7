# Six trials of one GPU each, four at a time.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: learning-rate
spec:
  type: sweep
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 1
  command: [python, train.py, --lr=$(LR), --dropout=$(DROPOUT)]
  envVars:
    RUN_NAME: lr-$(LR)-$(POD)
    POD: {pod: name}
  grid:
    LR: [1e-5, 3e-5, 1e-4]
    DROPOUT: [0.0, 0.10]
  parallel: 4
