# One more replica runs the next version, for a twentieth of the Gateway's requests.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: ranker
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/ranker:3.0
  gpus: 1
  replicas: 3
  traits:
    - expose
    - canary: {image: "ghcr.io/acme/ranker:3.1", weight: 5}
