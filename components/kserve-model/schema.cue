package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Serving

	// Where to fetch the model from, into /mnt/models. Credentials come from envVars.
	storageUri?: =~"^(s3|gs|hf|hdfs|webhdfs|https?)://[^\\s$]+$" | error("must be an s3, gs, hf, hdfs or http(s) URL; for a volume, use volumes")
	// The port on which the container listens, and the Service too.
	port: *8080 | lib.#Port
}

#Checks: lib.#ServingChecks
