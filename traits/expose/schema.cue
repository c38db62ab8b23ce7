package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// The hostname's first word. Default: the component's name.
	host?: =~"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" | error("must be one lower-case word without dots: the rest of the hostname is the tenant's own")
	// Only requests below this path are routed.
	path: *"/" | =~"^(/[-\\w~][-\\w.~]*)+/?$" & =~"^.{1,256}$" | error("must be a plain path, such as /v1")
	// How long a request may take, streaming included. At most a day.
	timeout: *"5m" | lib.#Duration
}
