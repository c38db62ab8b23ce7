apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  nodes: {h100: 4}
  # Renders Kueue's settings into admin/kueue.yaml, for the cluster's administrator to apply.
  kueue: {}
  # For volumes. A tenant then also needs storage, such as 1Ti.
  # storageClasses:
  #   shared: {className: nfs, accessMode: ReadWriteMany}
  #   # nodeLabels names the nodes that can attach a disk, such as those of one zone. {} means every node.
  #   disk: {className: rbd, accessMode: ReadWriteOnce, nodeLabels: {}}
