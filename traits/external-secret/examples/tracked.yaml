# Two values from below the tenant's own prefix in the store.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: tracked
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/sft:v4
  gpus: 1
  traits:
    - external-secret:
        keys:
          HF_TOKEN: hugging-face
          WANDB_API_KEY: {key: tracking/wandb, property: token}
