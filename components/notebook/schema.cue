package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Run

	// How long it may sit with no activity and no running work before it ends, which takes up to two minutes more.
	idleTimeout: *"1h" | lib.#Duration
	// How long it may hold its GPUs in all, busy or not.
	timeLimit: *"12h" | lib.#Duration
	// The port to forward. It listens on the pod's loopback only.
	port: *8888 | lib.#Port
	// Where its token is kept. Default: Jupyter makes one up and prints it in the log.
	token?: lib.#SecretKey
}

#Checks: {
	envVars?: {
		JUPYTER_TOKEN?:       error("a notebook always has a token; to choose it, set token: {secret, key}")
		JUPYTER_CONFIG_PATH?: string | error("must be text, to which the platform adds a folder of its own")
		...
	}
	command?: [...#Argument]
	args?: [...#Argument]
	...
}

#Argument: !~"(?i)^--(\\w+\\.)?(token|password|ip|port|cull_\\w+|shutdown_no_activity_timeout)(=|$)" |
	error("the platform sets a notebook's token, address and idle time; see token, port and idleTimeout")
