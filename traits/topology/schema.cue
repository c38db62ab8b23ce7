package schema

#Parameters: {
	// What the pods share: node, rack or block. For a service, the pods of one replica. The hardware must declare it.
	within!: "node" | "rack" | "block"
	// Whether to wait until one has room for them all. With false, they spread over more if they must.
	required: bool | *true
}
