# Two GPUs for each replica, and a volume that keeps the download. Its tenant needs egress to the internet.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: assistant
spec:
  type: llm-service
  env: prod
  model: Qwen/Qwen3-32B
  gpus: 2
  args: [--max-model-len, 16384]
  token: {secret: hugging-face, key: token}
  volumes: {models: /cache}
  cache: models
---
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: models
spec: {type: volume, env: prod, size: 500Gi, storageClass: shared}
