apiVersion: gpuplane.dev/v1
kind: Hardware
metadata:
  name: h100
spec:
  resource: nvidia.com/gpu
  gpuMemory: 80Gi
  # What pods can have of one node. gpuplane doctor compares this with the real ones.
  node: {gpus: 8, cpu: 96, memory: 960Gi}
  # So that no run can fill a node, add its free disk to node, as in resources: {ephemeral-storage: 800Gi}
  nodeLabels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  # Kueue admits work only once it has found nodes for it. If an autoscaler adds them, write autoscale: {} instead.
  topology: {}
