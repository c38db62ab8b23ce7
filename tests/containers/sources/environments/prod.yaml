apiVersion: gpuplane.dev/v1
kind: Environment
metadata: {name: prod}
spec:
  clusters: [main]
