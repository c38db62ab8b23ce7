apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: hello
spec:
  type: training-job
  env: dev
  image: nvcr.io/nvidia/cuda:12.8.1-base-ubuntu24.04
  command: [nvidia-smi]
  gpus: 1
