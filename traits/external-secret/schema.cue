package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// Variables, each a name with a key below the tenant's own prefix, such as wandb/token, or with {key, property}.
	keys!: [=~"^[A-Za-z_]\\w{0,252}$"]: #Key | {
		// The key, below the tenant's own prefix.
		key!: #Key
		// A field within its value.
		property?: =~"^[-.\\w]+$"
	}
	// A folder in which they appear as files, instead of as variables. Only files are updated when the store changes.
	path?: lib.#Path
	// How often the store is read.
	refresh: *"1h" | lib.#Duration
}

// No step starts with a dot, so no key leads out of the prefix.
#Key: =~"^\\w[-.\\w]*(/\\w[-.\\w]*)*$"
