# vLLM would use four GPUs of the two that it is given.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: assistant
spec:
  type: llm-service
  env: prod
  model: Qwen/Qwen3-32B
  gpus: 2
  args: [--tensor-parallel-size, 4]  # error[invalid-value]: --tensor-parallel-size follows from gpus
