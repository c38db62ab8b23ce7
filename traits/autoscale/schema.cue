package schema

import "gpuplane.dev/catalogue/lib"

// With the patterns below, nothing that an author writes can change the shape of a query.
#Metric: =~"^[A-Za-z_][\\w:]{0,199}$" | error("must be a metric's bare name, without labels or functions")

#Cron: =~"^([-*/,0-9A-Za-z]+ ){4}[-*/,0-9A-Za-z]+$" | error("must be five cron fields, such as \"0 8 * * 1-5\"")

#Parameters: {
	// The fewest replicas. 0 needs `awake` or `queueDepth.of` to start it again. Default: from `replicas`.
	min?: int & >=0 & <=10000
	// The most. Those beyond the guarantee run on borrowed GPUs. Default: from `replicas`.
	max?: int & >=1 & <=10000
	// The percentage of time for which its GPUs should be busy. For whole NVIDIA GPUs.
	gpuUse?: int & >=1 & <=100
	// Scales on waiting requests. Needs the trait metrics on whatever reports them.
	queueDepth?: {
		// How many may wait for each replica.
		target!: int & >=1 & <=1000000
		// The gauge that counts them. Default for llm-service: vLLM's.
		metric?: #Metric
		// Another of the tenant's components that reports it, such as a broker.
		of?: =~"^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$" | error("must be a component's name")
	}
	// Scales on how long requests take. Needs the trait metrics.
	latency?: {
		// The target.
		milliseconds!: int & >=1 & <=3600000
		// The percentile that is compared with the target.
		percentile: *95 | int & >=50 & <=99
		// A histogram in seconds, without _bucket. Default for llm-service: the time to the first token.
		metric?: #Metric
	}
	// Hours in which it has replicas, whatever the load.
	awake?: {
		// When they begin, in cron's five fields.
		from!: #Cron
		// When they end.
		until!: #Cron
		// An IANA name, such as Europe/Paris.
		timeZone: *"Etc/UTC" | =~"^[A-Za-z][-+\\w]*(/[-+\\w]+)*$"
		// How many replicas, at least.
		replicas: *1 | int & >=1 & <=10000
	}
	// How long load must stay low before a replica goes. At most an hour.
	cooldown: *"10m" | lib.#Duration
}
