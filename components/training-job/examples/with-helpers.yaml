# A configuration file, a download before the start, and TensorBoard beside it.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: with-helpers
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 2
  args: [--config, /etc/sft/lora.yaml, --logs, /tmp/logs]
  files:
    /etc/sft/lora.yaml: |
      rank: 16
      lr: 1e-5
  init:
    - {name: fetch, command: [fetch-data, /tmp/data]}
  sidecars:
    - {name: board, command: [tensorboard, --logdir, /tmp/logs], memory: 1Gi, ports: {board: 6006}}
