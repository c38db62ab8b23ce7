description: Serves a model server's image as a KServe InferenceService, on a Deployment whose replicas are queued one by one.
lifecycle: service
priority: serving
addons: [kserve]
