# METADATA
# title: Traits are granted
# description: >-
#   A component lists only traits that need no grant, or that its tenant has been granted.
# custom:
#   fix: >-
#     Remove the trait, or ask the platform team to add it to `traits` in `tenant.yaml`.
package rules.objects.trait_grants

import data.lib.subject
import data.lib.traits

findings contains {
	"msg": sprintf("%s uses the trait %s, which %s has not been granted", [subject.name, name, subject.tenant_name]),
	"help": sprintf("remove it, or ask the platform team to add it to traits in %s", [subject.tenant_file]),
	"field": "traits",
	"value": name,
	"path": _path,
} if {
	input.metadata.annotations
	some name in traits.ungranted
}

findings contains {
	"msg": sprintf("%s lists the trait %s, which does not exist", [subject.name, name]),
	"help": "each trait is a folder under traits/",
	"field": "traits",
	"value": name,
	"path": _path,
} if {
	input.metadata.annotations
	some name in traits.listed
	not data.gpuplane.traits[name]
}

_path := ["metadata", "annotations", "gpuplane.dev/traits"]
