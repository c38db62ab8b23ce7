# IPC_LOCK exceeds even baseline. Kubernetes would accept the Job, and refuse each of its pods.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: lock-memory
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/pretrain:v12
  gpus: 16
  traits:
    - rdma: {lockMemory: true} # error[pod-security]: podSecurity: privileged
