# No key leads out of the tenant's prefix.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: other-tenant
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 1
  traits:
    - external-secret:
        keys:
          HF_TOKEN: ../../vision/prod/hugging-face # error[invalid-value]
