# This variable has KServe add a container that the gate never sees.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: classifier
spec:
  type: kserve-model
  env: prod
  image: ghcr.io/acme/classifier:7
  gpus: 1
  envVars:
    STORAGE_URI: s3://acme-models/classifier/7  # error[inference-services]: use storageUri
