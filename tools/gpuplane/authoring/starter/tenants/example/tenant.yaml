apiVersion: gpuplane.dev/v1
kind: Tenant
metadata:
  name: example
spec:
  owners: ["@example/platform"]
  groups: [example]
  costCenter: example
  quota:
    dev: {h100: 2}
    prod: {h100: 2}
