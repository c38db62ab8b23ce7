package lib

#UrlPath: =~"^/\\S*$" | error("must be a path that starts with /")

// What every type that serves requests takes, but for its port, whose default differs.
#Serving: {
	#Pod

	// A number, or {min, max} for an autoscaler. The minimum must fit in the tenant's guarantee.
	replicas: *1 | int & >=0 & <=10000 | {
		// The fewest.
		min!: int & >=1 & <=10000
		// The most. Those beyond the guarantee run on borrowed GPUs.
		max!: int & >=1 & <=10000
	}
	// The autoscaler's metric and target. The trait autoscale replaces this.
	scaleOn: {
		// `cpu`, or the name of a metric of each pod in the custom metrics API.
		metric: *"cpu" | =~"^[A-Za-z_][\\w:.-]*$"
		// Its target, as an average over the pods. For `cpu` it is in cores.
		average: *"700m" | #Cores
	}
	// In an update, `surge` starts a new pod before an old one stops, and `replace` stops the old one first. Default: surge if the guarantee has room.
	rollout?: "surge" | "replace"
	// An HTTP path that answers once the model is loaded. Default: the port being open.
	healthPath?: #UrlPath
	// Custom probes. Each replaces the default probe on healthPath.
	probes?: {
		// Passes once it has started. It is tried for at least startupTimeout.
		startup?: #Probe
		// While this fails, it gets no requests.
		readiness?: #Probe
		// When this fails, it is restarted.
		liveness?: #Probe
	}
	// How long it may take to start, loading its model included.
	startupTimeout: *"25m" | #Duration
	// How long a replica that stops has to finish its requests. SIGTERM comes after the first 5 seconds, once no new ones arrive.
	gracePeriod: *"1m" | #Duration
}

#ServingChecks: {
	replicas?: number | {min?: _, max?: >=(*min | 0)}
	...
}
