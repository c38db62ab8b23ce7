package schema

#Parameters: {
	// Adds the capability IPC_LOCK, for nodes that limit locked memory. The tenant then needs `podSecurity: privileged`.
	lockMemory: *false | bool
}
