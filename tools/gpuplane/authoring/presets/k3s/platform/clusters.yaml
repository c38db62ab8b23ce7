apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  distribution: k3s
  nodes: {h100: 1}
  kueue: {}
  storageClasses:
    # A volume stays on one node. With more nodes, name that one in nodeLabels, by its kubernetes.io/hostname.
    disk: {className: local-path, accessMode: ReadWriteOnce, nodeLabels: {}}
