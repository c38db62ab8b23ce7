# AKS. From aks-managed-gpu-nodes.md, node-resource-reservations.md, concepts-storage.md and use-network-policies.md
# in articles/aks/ of MicrosoftDocs/azure-aks-docs.
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata:
  name: h100
spec:
  resource: nvidia.com/gpu
  gpuMemory: 80Gi
  # The machine has 96 cores and 1900 GB. This leaves some for AKS and DaemonSets.
  node: {gpus: 8, cpu: 88, memory: 1720Gi}
  nodeLabels: {node.kubernetes.io/instance-type: Standard_ND96isr_H100_v5}
  # Create the node pool with --node-taints sku=gpu:NoSchedule.
  taints: [{key: sku, value: gpu, effect: NoSchedule}]
  # The Cluster's count of nodes is the pool's maximum. For a pool of fixed size, write topology: {} instead.
  autoscale: {}
