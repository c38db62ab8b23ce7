description: Lets other tenants' pods in the same cluster call this service. It opens both their egress and its ingress.
appliesTo: [service]
grant: true
permits:
  ingress: {tenantsIn: tenants}
