# GKE Standard. From the pages how-to/gpus and how-to/network-policy of cloud.google.com/kubernetes-engine/docs,
# and modules/compute/ in GoogleCloudPlatform/cluster-toolkit.
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata:
  name: h100
spec:
  resource: nvidia.com/gpu
  gpuMemory: 80Gi
  # An a3-highgpu-8g has about 207 cores and 1798Gi for pods. This leaves some for DaemonSets.
  node: {gpus: 8, cpu: 200, memory: 1760Gi}
  nodeLabels:
    cloud.google.com/gke-accelerator: nvidia-h100-80gb
    node.kubernetes.io/instance-type: a3-highgpu-8g
  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  # The Cluster's count of nodes is the pool's maximum. For a pool of fixed size, write topology: {} instead.
  autoscale: {}
  pods:
    # GKE mounts the driver here, and does not tell the linker. This replaces the image's own value.
    envVars: {LD_LIBRARY_PATH: "/usr/local/nvidia/lib64:/usr/local/cuda/lib64"}
