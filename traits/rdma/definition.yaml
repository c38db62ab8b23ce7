description: >-
  Gives each pod the RDMA devices that come with its GPUs, their secondary networks, and NCCL's settings for them,
  all from the Hardware's `settings.rdma`. NetworkPolicies do not apply to those networks.
appliesTo: [run, service]
grant: true
permits:
  capabilities: [IPC_LOCK]
  networks: true
onlySchedules: true
