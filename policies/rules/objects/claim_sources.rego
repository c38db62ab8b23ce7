# METADATA
# title: A claim gets new storage
# description: >-
#   A raw PersistentVolumeClaim names no volume, selects none, and copies none from another namespace. Any of these
#   could reach another tenant's data.
# custom:
#   fix: >-
#     Remove the field, or use a `volume` with `existingClaim`.
package rules.objects.claim_sources

import data.lib.subject

findings contains {
	"msg": sprintf("%s has a claim with %s, which could reach the data of others", [subject.name, concat(".", keys)]),
	"help": "remove it, or use a volume with existingClaim",
	"path": array.concat(["spec"], keys),
} if {
	input.kind == "PersistentVolumeClaim"
	subject.is_raw
	some keys in [["volumeName"], ["selector"], ["dataSourceRef", "namespace"]]
	object.get(input.spec, keys, null) != null
}
