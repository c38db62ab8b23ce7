apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  # NetworkPolicies keep tenants apart only in a cluster with Dataplane V2 or --enable-network-policy.
  distribution: gke
  nodes: {h100: 4}
  storageClasses:
    disk: {className: premium-rwo, accessMode: ReadWriteOnce}
  # With Calico and NodeLocal DNSCache, add the address of the Service kube-dns:
  # dns: {cidrs: [10.0.0.10/32]}
