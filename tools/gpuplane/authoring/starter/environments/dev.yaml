apiVersion: gpuplane.dev/v1
kind: Environment
metadata:
  name: dev
spec:
  clusters: [main]
