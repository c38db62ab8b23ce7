package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// The volume component to write to.
	volume!: string
	// Where the folder appears in the container.
	path: *"/checkpoints" | lib.#Path
	// The folder within the volume. Default: the run's name, so that a changed run starts afresh. Each trial of a sweep has its own below it.
	folder?: =~"^\\w[-.\\w]*(/\\w[-.\\w]*)*$" | error("must be a folder within the volume, such as runs/llama")
	// The least time between SIGTERM and SIGKILL.
	gracePeriod: *"10m" | lib.#Duration
	// The least number of retries.
	retries: *10 | int & >=0 & <=1000
}
