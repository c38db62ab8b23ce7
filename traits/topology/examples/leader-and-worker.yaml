# Each replica has a leader's and a worker's pod template, which Kueue is told to place as one group.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: llama
spec:
  type: llm-service
  env: prod
  model: meta-llama/Llama-3.1-405B-Instruct
  hardware: h100-racked
  gpus: 16
  envVars: {HF_ENDPOINT: http://hub-mirror}
  traits:
    - topology: {within: rack}
