# A notebook always needs a token.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: no-token
spec:
  type: notebook
  env: prod
  image: quay.io/jupyter/pytorch-notebook:cuda12-2026-06-01
  gpus: 1
  command: [jupyter, lab, --ServerApp.ip=0.0.0.0] # error[invalid-value]: the platform sets
  args: [--IdentityProvider.token=] # error[invalid-value]: the platform sets
