# A replica is one pod, and a pod is on one node.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: wide-replica
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/chat:1.8.2
  gpus: 16 # error[pod-too-large]: one h100 node has 8
