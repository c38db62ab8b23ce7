package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Pod

	// The port on which the container listens, and the Service too.
	port: *8000 | lib.#Port
	// A number, or {min, max} for an autoscaler. The tenant's guarantee must hold the minimum.
	replicas: *1 | int & >=0 & <=10000 | {
		// The fewest.
		min!: int & >=1 & <=10000
		// The most. Those beyond the guarantee run on borrowed GPUs.
		max!: int & >=1 & <=10000
	}
	// What the autoscaler holds steady.
	scaleOn: {
		// `cpu`, or the name of a metric of each pod in the custom metrics API.
		metric: *"cpu" | =~"^[A-Za-z_][\\w:.-]*$"
		// Its target, as an average over the pods. For `cpu` it is in cores.
		average: *"700m" | lib.#Cores
	}
	// An HTTP path that answers once the model is loaded. Default: the port being open.
	healthPath?: =~"^/\\S*$"
	// How long it may take to start, loading its model included.
	startupTimeout: *"25m" | lib.#Duration
	// The time between SIGTERM and SIGKILL, in which to finish requests.
	gracePeriod: *"1m" | lib.#Duration
}

#Checks: {
	replicas?: number | {min: _, max: >=min}
	...
}
