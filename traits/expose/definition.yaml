description: Routes HOST.NAMESPACE.DOMAIN from the cluster's Gateway to this service. It adds no authentication.
appliesTo: [inference-service, llm-service, kserve-model]
addons: [gateway-api]
grant: true
permits:
  ingress: {addons: [gateway-api]}
