description: Runs an image on one node on a schedule. Each run is queued, and none starts while the last is still there.
lifecycle: service
batch: true
