package schema

#Parameters: {
	// Who may call it.
	tenants!: [string, ...string]
	// The names of the ports to open. A service's own port is called http.
	ports: *["http"] | [string, ...string]
}
