package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// The name of one of its `ports`, or of a sidecar's. A service's own port is called http.
	port: *"http" | string
	// Where the metrics are.
	path: *"/metrics" | lib.#UrlPath
	// The time between scrapes. The trait autoscale takes rates over two minutes.
	interval: *"30s" | "10s" | "15s" | "1m"
}
