# Kubernetes would accept the first of these, and never run it.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: never
spec:
  type: scheduled-job
  env: prod
  image: ghcr.io/acme/evals:v7
  gpus: 2
  schedule: "0 0 30 feb *" # error[schema]: would never run
  timeZone: Europe/Berlim # error[schema]: did you mean Europe/Berlin?
