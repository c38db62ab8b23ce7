package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	// How large it is. It counts against the tenant's storage, and can grow but not shrink.
	size?: lib.#Bytes
	// One of the cluster's storage classes. Default: the only one. An existing claim without it counts as attaching to one node.
	storageClass?: string
	// A claim that is already in the namespace, to use instead of making one.
	existingClaim?: lib.#Name
	// The claim of a removed volume, once the administrator has deleted it. After one release it no longer counts against storage, and this Component can go.
	deletedClaim?: lib.#Name
	// The cluster that holds it. Needed only where several of the tenant's could.
	cluster?: string
}
