# A PyTorchJob of the Kubeflow Training Operator.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: pytorch
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  launcher: pytorchjob
  command: [torchrun, train.py]
