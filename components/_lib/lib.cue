// Shapes that several types and traits share.
package lib

#Bytes: =~"^[0-9]{1,12}(\\.[0-9]{1,6})?([KMGTP]i|[kMGTP])$" & =~"[1-9]" |
	error("must be a size above zero with its unit and no space, such as 512Mi, 64Gi or 2Ti")

#Cores: =~"^([0-9]{1,9}(\\.[0-9]{1,3})?|[0-9]{1,12}m)$" & =~"[1-9]" |
	error("must be a number of cores above zero, such as 8, 0.5 or 500m")

#Duration: =~"^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?$" & =~"[1-9]" |
	error("must be a duration above zero with its unit, such as 90s, 30m, 1h30m or 7d")

#Name: =~"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$" |
	error("must be a Kubernetes name, of lower-case letters, digits, hyphens and dots")

#Image: =~"^(([A-Za-z0-9]+((\\.|-+)[A-Za-z0-9]+)*(:[0-9]+)?|[a-z0-9]+((__?|-+)[a-z0-9]+)*)(/[a-z0-9]+((\\.|__?|-+)[a-z0-9]+)*)+|[a-z0-9]+((\\.|__?|-+)[a-z0-9]+)*)(:\\w[-.\\w]{0,127})?(@sha(256:[a-f0-9]{64}|512:[a-f0-9]{128}))?$" |
	error("must be an image in lower case with its tag or digest, such as ghcr.io/acme/train:v1")

// No shell splits it, so "python train.py" would be looked for as one file.
// Only a path's folders may have spaces, and not where what comes before or after one looks like a command line.
#Program: =~"^(\\S+|\\.{0,2}/[^\\t\\r\\n]*/\\S+)$" & !~" (-\\S|\\.{0,2}/|[$~\"'|&;<>]\\S|\\S*://)|(/s?bin/[^/ ]+|/(python[0-9.]*|torchrun|bash|sh)|\\.(py|sh)) " |
	error("must be the program alone, with each argument as an item of its own")

#MountPath: =~"^/[^:\\n]*[^:/\\n][^:\\n]*$" & !~"(^|/)\\.\\.(/|$)"

#Path: #MountPath | error("must be a folder's absolute path, such as /data")

#Port: int & >=1 & <=65535

#SecretKey: {
	// The name of a Secret in the tenant's namespace.
	secret!: #Name
	// The key within it.
	key!: =~"^[-._A-Za-z0-9]{1,253}$"
}

// This is one struct and not a choice of two, so that a mistake in it is reported once.
#VariableSource: {
	// The name of a Secret in the tenant's namespace.
	secret?: #Name
	// The key within it.
	key?: =~"^[-._A-Za-z0-9]{1,253}$"
	// Instead of a Secret: the pod's own name, namespace or IP address, or the name of its node.
	pod?: "name" | "namespace" | "ip" | "node"
	if pod == _|_ {#SecretKey}
}

#Mount: {
	// Where it appears in the container.
	path!: #Path
	// Whether writing is refused.
	readOnly?: bool
	// A folder within the volume to mount instead of all of it.
	subPath?: =~"^[^/]" & !~"(^|/)\\.\\.(/|$)"
}

#Variable: =~"^[A-Za-z_][-._A-Za-z0-9]*$"

#Ports: [=~"^[a-z](-?[a-z0-9])*$" & =~"^.{1,15}$"]: #Port

#Probe: {
	// An HTTP path that must answer. With neither this nor a command, the port must be open.
	path?: =~"^/\\S*$"
	// The port to ask.
	port?: #Port
	// A command that must succeed, instead.
	command?: [#Program, ...string]
	// The time between tries.
	period: *"10s" | #Duration
	// How long one try may take.
	timeout: *"5s" | #Duration
	// How many tries in a row may fail.
	failures: *3 | int & >=1 & <=100000
}

// A container beside the main one, with its mounts and variables, and without GPUs.
#Container: {
	// Its name, for its log.
	name!: =~"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" | error("must be lower-case letters, digits and hyphens")
	// Default: the main container's.
	image?: #Image
	// Replaces the image's entrypoint.
	command?: [#Program, ...string]
	// Arguments, one to an item.
	args?: [...string]
	// More variables, each a name with its text, {secret, key} or {pod}. A text may refer to another variable as $(NAME).
	envVars?: [#Variable]: string | #VariableSource
}

#Sidecar: {
	#Container

	// Cores, out of the pod's.
	cpu: *"100m" | #Cores
	// Memory, out of the pod's.
	memory: *"256Mi" | #Bytes
	// Its ports, each a lower-case name of up to 15 characters with a number.
	ports?: #Ports
	// What must pass before the main container starts.
	ready?: #Probe
}

// What every type that runs pods takes.
#Pod: {
	// The container image, from one of the platform's registries.
	image!: #Image
	// Replaces the image's entrypoint.
	command?: [#Program, ...string]
	// Arguments, one to an item.
	args?: [...string]
	// The image's own user, as its number or as USER:GROUP. HOME is then the image's too. Default: 1000.
	user?: =~"^[1-9][0-9]{0,9}(:(0|[1-9][0-9]{0,9}))?$" |
		error("must be the user's number, which `id` prints in the image, such as 1001 or 1001:100; for root, use the trait run-as-root")
	// How many GPUs: for a run the total, for a service those of one replica. With 0, it gets hardware without GPUs, or, if it is a run and the tenant has none, a small part of a GPU node.
	gpus!: int & >=0 & <=100000
	// The Hardware to run on. Default: the tenant's only one in the environment, or the one marked default.
	hardware?: string
	// The least memory that each GPU must have. It picks among the tenant's hardware.
	gpuMemory?: #Bytes
	// Cores for each pod. Default: its GPUs' share of the node, or 1 without GPUs.
	cpu?: #Cores
	// Memory for each pod, /dev/shm included. Default: its share of the node.
	memory?: #Bytes
	// The node's disk for each pod, for all that it writes outside volumes. A pod that writes more is ended. Default: its share of the node, which only a service may exceed.
	disk?: #Bytes
	// One of the platform's priorities. Those above the default need a grant.
	priority?: string
	// Variables, each a name of letters, digits and underscores with its text, {secret, key} or {pod}. A text may refer to another variable as $(NAME).
	envVars?: [#Variable]: string | #VariableSource
	// Secrets to mount, each a Secret's name with a folder.
	secrets?: [=~"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$"]: #Path
	// Volumes to mount, each a volume component's name with an absolute path, or with {path, readOnly, subPath}.
	volumes?: [string]: #MountPath | #Mount
	// Ports to declare, each a lower-case name of up to 15 characters with a number.
	ports?: #Ports
	// Small files, each an absolute path with its text, up to 64 KiB in all. They are read-only and executable.
	files?: [#MountPath & !~"/$"]: string
	// Containers that run one by one before the main one. They share its /tmp and home.
	init?: [...#Container]
	// Containers that run beside the main one, and end with it.
	sidecars?: [...#Sidecar]
}

// What every type of run takes.
#Run: {
	#Pod

	// Raise it to run the same thing again. With the trait checkpoint, it keeps its folder.
	attempt?: int & >=1
}
