package schema

#Parameters: {
	// Why no other type will do, for those who review it.
	reason!: =~"\\S" & =~"^(?s).{1,1000}$" | error("must be a few words on why no other type will do, in up to 1,000 characters")
	// The objects, of kinds in components/kinds.yaml. In any text, $(nameOf:NAME) is the rendered name of the one called NAME.
	objects!: [...#Object]
	// `run` for what runs once, such as a Job. The run's name is then added to each object's name, and to references to it.
	lifecycle: *"service" | "run"
	// The most GPUs that any one pod asks for. Needed if there are pods; 0 runs them on hardware without GPUs.
	gpus?: int & >=0 & <=100000
	// The Hardware to run on. Default: the tenant's only one in the environment, or the one marked default.
	hardware?: string
	// One of the platform's priorities. Those above the default need a grant.
	priority?: string
	// Raise it to run the same thing again.
	attempt?: int & >=1
}

#Object: {
	// As in Kubernetes.
	apiVersion!: string
	// As in Kubernetes.
	kind!: string
	// Its name, labels and annotations.
	metadata!: close({
		// Its name.
		name!: string
		// The tenant's own, which is also the default.
		namespace?: string
		// Labels other than the platform's.
		labels?: [string]: string
		// Annotations other than the platform's.
		annotations?: [string]: string
	})
	...
}
