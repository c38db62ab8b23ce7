# METADATA
# title: Runs wait for admission
# description: >-
#   An object of a kind that can be suspended is created suspended, and only Kueue starts it.
# custom:
#   fix: >-
#     Leave `suspend` out of raw objects, templates and patches. gpuplane sets it.
package rules.pods.suspension

import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s is not suspended, so it would start before Kueue admits it", [subject.name]),
	"help": sprintf("%s must be true", [concat(".", pods.kind.suspend)]),
	"path": pods.kind.suspend,
} if {
	object.get(input, pods.kind.suspend, false) != true
}
