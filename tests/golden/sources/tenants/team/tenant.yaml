# Tests add a grant of every trait in the catalogue.
apiVersion: gpuplane.dev/v1
kind: Tenant
metadata: {name: team}
spec:
  owners: ["@acme/team"]
  groups: [team-members]
  costCenter: cc-1
  priorities: [high, serving]
  types: [manifest]
  egress: [object-store]
  storage: 10Ti
  podSecurity: baseline
  quota:
    prod:
      h100: {gpus: 32, default: true}
      h100-spot: 8
      h100-racked: 24
      cpu: {cpu: 64, memory: 256Gi}
