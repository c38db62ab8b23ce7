apiVersion: gpuplane.dev/v1
kind: Platform
metadata: {name: lab}
spec:
  repository: https://git.example.com/acme/lab.git
  owners: ["@acme/platform"]
  registries: [ghcr.io/acme]
  priorities: {low: 100, standard: 500, high: 1000, serving: 10000}
  defaultPriority: standard
---
apiVersion: gpuplane.dev/v1
kind: Cluster
metadata: {name: main}
spec:
  server: https://main.example.com
  kubernetes: "1.34"
  nodes: {gpu: 2}
  storageClasses:
    shared: {className: shared, accessMode: ReadWriteMany}
---
# A real node has the machine's CPU and memory, which must be no less than this.
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata: {name: gpu}
spec:
  resource: nvidia.com/gpu
  node: {gpus: 4, cpu: 2, memory: 8Gi}
  nodeLabels: {example.com/pool: gpu}
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  topology: {}
