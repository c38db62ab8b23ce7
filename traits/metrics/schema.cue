package schema

#Parameters: {
	// The name of one of its `ports`, or of a sidecar's. A service's own port is called http.
	port: *"http" | string
	// Where the metrics are. It may end in a query, such as ?format=prometheus.
	path: *"/metrics" | =~"^/[^\\s?#]*(\\?[-\\w.]+=[-\\w.]*(&[-\\w.]+=[-\\w.]*)*)?$" | error("must be a path that starts with /, with at most a plain query such as ?format=prometheus")
	// The time between scrapes. The trait autoscale takes rates over two minutes.
	interval: *"30s" | "10s" | "15s" | "1m"
}
