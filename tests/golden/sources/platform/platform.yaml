apiVersion: gpuplane.dev/v1
kind: Platform
metadata: {name: lab}
spec:
  repository: https://git.example.com/acme/lab.git
  owners: ["@acme/platform"]
  registries: [ghcr.io/acme, quay.io/jupyter, docker.io/vllm, docker.io/kserve]
  priorities: {low: 100, standard: 500, high: 1000, serving: 10000}
  defaultPriority: standard
  egress:
    object-store: {cidrs: [192.0.2.0/24], except: [192.0.2.128/25], ports: [443]}
---
apiVersion: gpuplane.dev/v1
kind: Cluster
metadata: {name: main}
spec:
  server: https://main.example.com
  kubernetes: "1.34"
  nodes: {h100: 200, h100-spot: 2, h100-racked: 8, cpu: 20}
  storageClasses:
    shared: {className: cephfs, accessMode: ReadWriteMany}
    block: {className: rbd, accessMode: ReadWriteOnce}
  addons:
    - lws
    - kserve
    - keda
    - gateway-api: {gateway: public, namespace: gateways, domain: models.example.com}
    - prometheus-operator: {namespace: monitoring, url: "http://prometheus.monitoring:9090"}
    - jobset
    - kubeflow-trainer
    - training-operator
    - mpi-operator
    - kuberay: {namespace: kuberay-system}
    - external-secrets: {store: vault}
