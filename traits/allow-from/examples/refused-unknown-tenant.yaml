# A misspelt tenant.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 1
  traits:
    - allow-from:
        tenants:
          - taem  # error[unknown-tenant]: there is no tenant taem
