apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: h100}
spec:
  resource: nvidia.com/gpu
  node: {gpus: 8, cpu: 96, memory: 1024Gi, resources: {rdma/ib: 4}}
  settings:
    rdma:
      resource: rdma/ib
      networks: [fabric/rail-0, fabric/rail-1, fabric/rail-2, fabric/rail-3]
      envVars: {NCCL_IB_HCA: mlx5, NCCL_IB_TIMEOUT: 22}
  nodeLabels: {example.com/pool: h100}
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
---
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: h100-spot}
spec:
  resource: nvidia.com/gpu
  node: {gpus: 8, cpu: 96, memory: 1024Gi}
  nodeLabels: {example.com/pool: h100-spot}
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  requiresTraits: [spot-tolerant]
---
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: cpu}
spec:
  node: {cpu: 64, memory: 256Gi}
  nodeLabels: {example.com/pool: cpu}
---
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: h100-racked}
spec:
  resource: nvidia.com/gpu
  node: {gpus: 8, cpu: 96, memory: 1024Gi}
  nodeLabels: {example.com/pool: h100-racked}
  topology:
    rack: {label: example.com/rack, nodes: 2}
