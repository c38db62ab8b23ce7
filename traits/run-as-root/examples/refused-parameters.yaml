# The trait has no parameters: its capabilities are fixed.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: parameters
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/legacy:2019.4
  gpus: 1
  traits:
    - run-as-root:
        capabilities: [SYS_ADMIN] # error[unknown-field]
