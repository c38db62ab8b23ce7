description: Has the cluster's Prometheus scrape its pods, and lets it in to that port.
appliesTo: [run, service]
addons: [prometheus-operator]
grant: false
permits:
  ingress: {addons: [prometheus-operator]}
onlySchedules: true
