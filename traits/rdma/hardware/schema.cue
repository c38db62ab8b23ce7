package schema

import (
	"regexp"
	"strings"
)

#Parameters: spec: {
	node: resources: [string]: string
	let devices = [for name, _ in node.resources if strings.Contains(name, "/") {regexp.QuoteMeta(name)}]
	let isDevice = "^(\(strings.Join(devices, "|")))$"
	settings: {
		// The fabric of its nodes.
		rdma?: {
			#Fabric

			// The resource of its devices, out of node.resources, or a list of several.
			resource!: =~isDevice | [=~isDevice, ...=~isDevice] | error("must be among the devices in node.resources")
		}
		...
	}
}

#Fabric: {
	// NetworkAttachmentDefinitions for Multus, each as NAME or NAMESPACE/NAME, with an optional @INTERFACE.
	networks?: [...=~"^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9]*(@[^\\s/@,]{1,15})?$"]
	// Annotations for the pods, each a Kubernetes key that is not gpuplane's, Kueue's or Argo CD's, with its text.
	annotations?: [=~"^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$" & !~"^(cost|gpuplane\\.dev|kueue\\.x-k8s\\.io|argocd\\.argoproj\\.io)/"]: string
	// Variables for the containers with GPUs, each a name of letters, digits and underscores with its text.
	envVars?: [=~"^[A-Za-z_][-._A-Za-z0-9]*$"]: string | {secret!: string, key!: string}
}
