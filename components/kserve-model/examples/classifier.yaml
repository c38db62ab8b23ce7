# KServe's Hugging Face server, on a model from the object store.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: classifier
spec:
  type: kserve-model
  env: prod
  image: docker.io/kserve/huggingfaceserver:v0.20.0-gpu
  gpus: 1
  storageUri: s3://acme-models/classifier/7
  args: [--model_name=classifier, --model_dir=/mnt/models]
  healthPath: /v1/models/classifier
  replicas: 2
