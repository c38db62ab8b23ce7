apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  distribution: openshift
  nodes: {h100: 4}
  # Add anyuid once tenants' pods may use a SecurityContextConstraints wider than restricted-v2.
  addons: [gpu-operator]
  # Renders the operator's Kueue object into admin/kueue.yaml. For Kueue's own release, give its namespace.
  kueue: {}
  # The classes depend on what the cluster runs on: see oc get storageclass. A tenant then also needs storage.
  # storageClasses:
  #   shared: {className: nfs, accessMode: ReadWriteMany}
