apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  # NetworkPolicies keep tenants apart only in a cluster with the Cilium data plane or --network-policy.
  distribution: aks
  nodes: {h100: 4}
  storageClasses:
    disk: {className: managed-csi-premium, accessMode: ReadWriteOnce}
    shared: {className: azurefile-csi-premium, accessMode: ReadWriteMany}
  # For secrets from Key Vault, whose names have no slash:
  # addons: [external-secrets: {store: key-vault, separator: "--"}]
