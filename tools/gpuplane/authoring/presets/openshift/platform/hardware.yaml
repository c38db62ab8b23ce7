# OpenShift, with Red Hat's Kueue. From openshift/install-gpu-ocp.rst in NVIDIA/cloud-native-docs,
# and pkg/configmap/configmap.go in openshift/kueue-operator.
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
