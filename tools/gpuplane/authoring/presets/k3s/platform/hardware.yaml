# k3s on one machine. From docs/advanced.md in k3s-io/docs, and manifests/local-storage.yaml in k3s-io/k3s.
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata:
  name: h100
spec:
  resource: nvidia.com/gpu
  gpuMemory: 80Gi
  # An example of what pods can have of one node. gpuplane doctor compares this with the real ones.
  node: {gpus: 8, cpu: 96, memory: 960Gi}
  # The GPU Operator sets this label.
  nodeLabels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
  # Kueue admits work only once it has found nodes for it. If an autoscaler adds them, write autoscale: {} instead.
  topology: {}
  pods:
    # k3s makes this RuntimeClass, and its default runtime has no GPUs.
    runtimeClass: nvidia
