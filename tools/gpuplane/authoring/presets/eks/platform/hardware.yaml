# EKS, with its accelerated AMI and NVIDIA's device plugin. From latest/ug/ in awsdocs/amazon-eks-user-guide,
# and website/content/en/docs/reference/instance-types.md in aws/karpenter-provider-aws.
apiVersion: gpuplane.dev/v1
kind: Hardware
metadata:
  name: h100
spec:
  resource: nvidia.com/gpu
  gpuMemory: 80Gi
  # A p5.48xlarge has about 191 cores and 1892Gi for pods. This leaves some for DaemonSets.
  node: {gpus: 8, cpu: 184, memory: 1840Gi}
  nodeLabels: {node.kubernetes.io/instance-type: p5.48xlarge}
  # Give the node group or NodePool this taint, so that other pods stay off it.
  taints: [{key: nvidia.com/gpu, value: "true", effect: NoSchedule}]
  # The Cluster's count of nodes is the pool's maximum. For a pool of fixed size, write topology: {} instead.
  autoscale: {}
