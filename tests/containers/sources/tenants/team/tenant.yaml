apiVersion: gpuplane.dev/v1
kind: Tenant
metadata: {name: team}
spec:
  owners: ["@acme/team"]
  groups: [team-members]
  costCenter: cc-1
  priorities: [low, high, serving]
  types: [manifest]
  storage: 1Ti
  quota:
    prod: {gpu: 8}
