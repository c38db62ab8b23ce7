package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// The volume component to write to.
	volume!: string
	// Where the folder appears in the container.
	path: *"/checkpoints" | lib.#Path
	// The folder within the volume. Default: that of an earlier run that differs only in its scheduling, and otherwise a new one with the run's name. Each trial of a sweep has its own below it.
	folder?: =~"^\\w[-.\\w]*(/\\w[-.\\w]*)*$" | error("must be a folder within the volume, such as runs/llama")
	// The least time between SIGTERM and SIGKILL.
	gracePeriod: *"10m" | lib.#Duration
	// The least number of retries.
	retries: *10 | int & >=0 & <=1000
}
