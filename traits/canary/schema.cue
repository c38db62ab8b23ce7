package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// The image to try.
	image!: lib.#Image
	// How many replicas run it, beyond the service's own.
	replicas: *1 | int & >=1 & <=10000
	// Its percentage of the Gateway's requests, with the trait expose. Absent, all replicas share all traffic evenly.
	weight?: int & >=0 & <=100
}
