# METADATA
# title: Storage goes through claims
# description: >-
#   A pod of a raw object or of submitted work mounts only claims, Secrets, ConfigMaps, images and scratch space,
#   or what its type or a trait permits. The node mounts any other volume, such as nfs or csi, beyond the tenant's
#   NetworkPolicies and its storage quota.
# custom:
#   fix: >-
#     Mount a component of type `volume`.
package rules.pods.volume_types

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.traits

findings contains {
	"msg": sprintf("%s has a volume of type %s, which is outside its tenant's storage", [subject.name, source]),
	"help": "mount a component of type volume",
	"path": paths.to(volume, [source]),
} if {
	subject.is_raw
	some pod in pods.specs
	some volume in pod.volumes
	is_object(volume)
	some source in (object.keys(volume) - _safe)
	not source in _permitted
}

# hostPath has a rule of its own.
_safe := {
	"name", "configMap", "downwardAPI", "emptyDir", "hostPath",
	"image", "persistentVolumeClaim", "projected", "secret",
}

_permitted contains source if some source in subject.type.permits.volumes

_permitted contains source if {
	some permits in traits.permits
	some source in permits.volumes
}
