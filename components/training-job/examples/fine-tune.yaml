# One node. It gets the CPUs and memory that come with two GPUs.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: fine-tune
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/sft:v3
  gpus: 2
  args: [--lr, 1e-5, --epochs, 3]
  envVars:
    HF_TOKEN: {secret: huggingface, key: token}
  timeLimit: 12h
