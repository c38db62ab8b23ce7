apiVersion: gpuplane.dev/v1
kind: Cluster
metadata:
  name: main
spec:
  # As Argo CD knows it. This is the cluster that Argo CD itself runs in.
  server: https://kubernetes.default.svc
  kubernetes: "1.34"
  # NetworkPolicies keep tenants apart only once the VPC CNI add-on has enableNetworkPolicy.
  distribution: eks
  nodes: {h100: 4}
  storageClasses:
    # It needs the EBS CSI driver, which is an add-on.
    disk: {className: gp2, accessMode: ReadWriteOnce}
  # Where DNS runs on each node and not in kube-system, add the name server in a pod's /etc/resolv.conf:
  # dns: {cidrs: [172.20.0.10/32]}
