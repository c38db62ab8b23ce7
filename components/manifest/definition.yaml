description: Raw Kubernetes objects, for what no other type can describe. The gate checks them like all others.
lifecycle: service
otherLifecycles: [run]
# A raw Job must not outrank other runs, so neither lifecycle gets the priority of services without a grant.
batch: true
grant: true
