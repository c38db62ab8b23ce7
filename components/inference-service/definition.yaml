description: Serves an image on a port, inside the tenant's namespace, with replicas that are queued one by one.
lifecycle: service
priority: serving
