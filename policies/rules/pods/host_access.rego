# METADATA
# title: Pods do not reach their node
# description: >-
#   No pod uses hostPath, hostNetwork, hostPID, hostIPC or a hostPort.
# custom:
#   fix: >-
#     Remove the field. Keep data in a `volume` component, and reach ports through a Service.
package rules.pods.host_access

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s uses %s, which reaches into its node", [subject.name, key]),
	"help": "remove it: nodes are shared with other tenants, so no grant or waiver allows this",
	"path": path,
} if {
	some [key, path] in _used
}

_used contains [key, paths.to(pod, [key])] if {
	some pod in pods.specs
	some key in ["hostNetwork", "hostPID", "hostIPC"]
	pod[key] == true
}

_used contains ["hostPath", paths.to(volume, ["hostPath"])] if {
	some pod in pods.specs
	some volume in pod.volumes
	volume.hostPath
}

_used contains ["hostPort", paths.to(port, ["hostPort"])] if {
	some container in pods.containers
	some port in container.ports
	port.hostPort > 0
}
