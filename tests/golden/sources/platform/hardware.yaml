apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: h100}
spec:
  resource: nvidia.com/gpu
  node: {gpus: 8, cpu: 96, memory: 1024Gi}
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
