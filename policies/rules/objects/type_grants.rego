# METADATA
# title: Types are granted
# description: >-
#   A component is of a type that needs no grant, or that its tenant has been granted.
# custom:
#   fix: >-
#     Use another type, or ask the platform team to add this one to `types` in `tenant.yaml`.
package rules.objects.type_grants

import data.lib.subject

findings contains {
	"msg": sprintf("%s is of the type %s, which %s has not been granted", [subject.name, name, subject.tenant_name]),
	"help": sprintf("ask the platform team to add it to types in %s", [subject.tenant_file]),
	"field": "type",
	"path": ["metadata", "labels", "gpuplane.dev/type"],
} if {
	name := input.metadata.labels["gpuplane.dev/type"]
	data.gpuplane.types[name].grant
	not name in subject.tenant.types
}
