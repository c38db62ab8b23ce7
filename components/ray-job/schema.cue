package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Run

	// The driver, which runs on the head. The image needs `ray[default]`, `python3` and bash.
	command!: [string, ...string]
	// How many workers to split the GPUs over, evenly. Default: the fewest nodes that hold them.
	nodes?: int & >=1 & <=10000
	// The head, which has no GPUs and runs no tasks. Unless cpu and memory are given, workers leave room for it.
	head: {
		// Its cores.
		cpu: *"1" | lib.#Cores
		// Its memory.
		memory: *"4Gi" | lib.#Bytes
	}
	// How often the whole job may fail and start again, on a new Ray cluster. A preemption or a drain uses none.
	retries: *0 | int & >=0 & <=1000
	// How long it may hold its GPUs in all, such as 12h. Default: no limit.
	timeLimit?: lib.#Duration
	// The time between SIGTERM to the driver and SIGKILL. The workers stay until the driver has ended.
	gracePeriod: *"1m" | lib.#Duration
}
