# A replica of two nodes, which start, queue and restart together.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: llama
spec:
  type: llm-service
  env: prod
  model: meta-llama/Llama-3.1-405B-Instruct
  gpus: 16
  envVars: {HF_ENDPOINT: http://hub-mirror}
  token: {secret: hugging-face, key: token}
