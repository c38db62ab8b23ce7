# A TrainJob of Kubeflow Trainer, with a runtime of its own.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: trainer
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  launcher: trainjob
  command: [torchrun, train.py]
