description: Lets other tenants' pods in the same cluster call this service. It opens their way out as well as the way in.
appliesTo: [service]
grant: true
permits:
  ingress: {tenantsIn: tenants}
