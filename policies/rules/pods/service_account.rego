# METADATA
# title: Pods hold no cluster credentials
# description: >-
#   Pods run as the service account workload, and mount no token.
# custom:
#   fix: >-
#     Remove the account or the token. For cloud identity, use `serviceAccountAnnotations` in `tenant.yaml`.
package rules.pods.service_account

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s runs as the service account %v, and only workload is allowed", [subject.name, account]),
	"help": "gpuplane sets serviceAccountName; for cloud identity, use serviceAccountAnnotations in tenant.yaml",
	"path": paths.to(pod, ["serviceAccountName"]),
} if {
	not subject.is_guard
	some pod in pods.specs
	account := object.get(pod, "serviceAccountName", "default")
	account != "workload"
}

findings contains {
	"msg": sprintf("%s mounts a service account token", [subject.name]),
	"help": "automountServiceAccountToken must be false, and no volume may project a token",
	"path": path,
} if {
	some pod in pods.specs
	path := _token_path(pod)
}

_token_path(pod) := paths.to(pod, ["automountServiceAccountToken"]) if {
	not pod.automountServiceAccountToken == false
} else := [paths.to(source, ["serviceAccountToken"]) |
	some volume in pod.volumes
	some source in volume.projected.sources
	source.serviceAccountToken
][0]
