apiVersion: gpuplane.dev/v1
kind: Environment
metadata:
  name: prod
spec:
  clusters: [main]
  promotesFrom: dev
  # approval: pull-request
