apiVersion: gpuplane.dev/v1
kind: Platform
metadata:
  name: platform
spec:
  # Where Argo CD reads this repository.
  repository: https://git.example.com/example/gpu-platform.git
  # Who reviews everything but the tenants' components. After a change, run: gpuplane codeowners
  owners: ["@example/platform"]
  # Where images may come from.
  registries: [nvcr.io/nvidia, docker.io/pytorch, docker.io/vllm, quay.io/jupyter]
  priorities: {low: 100, standard: 500, high: 1000, serving: 10000}
  defaultPriority: standard
  # Pods reach only DNS and their own namespace, unless their tenant is granted one of these.
  egress:
    internet:
      cidrs: [0.0.0.0/0]
      except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [443]
