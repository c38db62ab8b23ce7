package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Serving

	// The port on which the container listens, and the Service too.
	port: *8000 | lib.#Port
}

#Checks: lib.#ServingChecks
