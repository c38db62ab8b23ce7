description: Raw Kubernetes objects, for what no other type can say. They are stamped, admitted and gated like all others.
lifecycle: service
otherLifecycles: [run]
batch: true
grant: true
