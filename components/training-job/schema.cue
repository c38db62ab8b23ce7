package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Run

	// What runs the pods: job, jobset (all restart together), trainjob, pytorchjob or mpijob. All but job need an add-on.
	launcher: *"job" | "jobset" | "trainjob" | "pytorchjob" | "mpijob"
	// How many pods to split the GPUs over, evenly. Default: the fewest nodes that hold them.
	nodes?: int & >=1 & <=10000
	// How often each pod may fail and start again. Being preempted or drained does not count.
	retries: *2 | int & >=0 & <=1000
	// How long it may hold its GPUs in all, such as 12h. Default: no limit.
	timeLimit?: lib.#Duration
	// The time between SIGTERM and SIGKILL, in which to write a checkpoint.
	gracePeriod: *"5m" | lib.#Duration
}
