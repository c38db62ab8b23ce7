# METADATA
# description: The traits that the object's component lists, and what they permit.
package lib.traits

import data.lib.subject

listed contains name if {
	names := input.metadata.annotations["gpuplane.dev/traits"]
	is_string(names)
	some name in split(names, ",")
	name != ""
}

ungranted contains name if {
	some name in listed
	data.gpuplane.traits[name].grant == true
	granted := subject.tenant.traits
	not name in granted
}

# Ungranted traits count too: the missing grant is the one fault, and has its own rule.
permits[name] := data.gpuplane.traits[name].permits if some name in listed
