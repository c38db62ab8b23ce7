# METADATA
# title: Pods end in time
# description: >-
#   No pod, and no probe of one, has a grace period above the Platform's maxGracePeriod. Kueue frees a pod's quota
#   before it has ended, so this bounds how long others wait for its place.
# custom:
#   fix: >-
#     Shorten `gracePeriod`, or ask the platform team for a higher `maxGracePeriod`.
package rules.pods.grace_too_long

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s may take %s to shut down, and the platform allows %s", [
		subject.name,
		text.duration(longest),
		text.duration(data.gpuplane.maxGracePeriod),
	]),
	"help": "set a shorter grace period, or ask the platform team for a higher maxGracePeriod",
	"field": "gracePeriod",
	"path": paths.to([holder | some [seconds, holder] in _too_long; seconds == longest][0], [_field]),
} if {
	longest := max({seconds | some [seconds, _] in _too_long})
}

_field := "terminationGracePeriodSeconds"

_too_long contains [seconds, pod] if {
	subject.tenant_name
	some pod in pods.specs
	seconds := object.get(pod, _field, 30)
	is_number(seconds)
	seconds > data.gpuplane.maxGracePeriod
}

_too_long contains [seconds, probe] if {
	some container in pods.containers
	some key in ["livenessProbe", "startupProbe"]
	probe := container[key]
	seconds := probe[_field]
	is_number(seconds)
	seconds > data.gpuplane.maxGracePeriod
}
