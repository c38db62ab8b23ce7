# METADATA
# title: Nothing makes a run repeat
# description: >-
#   No published object has a TTL, is an Argo CD hook, or is synced with Force or Replace. Argo CD starts again
#   whatever it finds missing.
# custom:
#   fix: >-
#     Remove the TTL or the annotation. To retire a finished run, set `stopped: true`.
package rules.objects.no_reruns

import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s sets ttlSecondsAfterFinished, so it would be deleted and then run again", [subject.name]),
	"help": "remove it; `stopped: true` retires a finished run",
	"path": array.concat(pods.kind.queued, keys),
} if {
	pods.kind.pods[0]
	not _may_expire

	# Kubeflow's jobs keep it under runPolicy.
	some keys in [["spec", "ttlSecondsAfterFinished"], ["spec", "runPolicy", "ttlSecondsAfterFinished"]]
	object.get(input, array.concat(pods.kind.queued, keys), null) != null
}

findings contains {
	"msg": sprintf("%s is a hook, so every sync would run it again", [subject.name]),
	"help": sprintf("remove the annotation %s", [key]),
	"path": ["metadata", "annotations", key],
} if {
	some key, _ in input.metadata.annotations
	key in {"argocd.argoproj.io/hook", "helm.sh/hook"}
}

findings contains {
	"msg": sprintf("%s is synced with Force or Replace, which deletes it and creates it again", [subject.name]),
	"help": "remove them from the annotation argocd.argoproj.io/sync-options",
	"path": ["metadata", "annotations", "argocd.argoproj.io/sync-options"],
} if {
	options := input.metadata.annotations["argocd.argoproj.io/sync-options"]
	is_string(options)
	regex.match(`(^|,)\s*(Force|Replace)=true\s*(,|$)`, options)
}

# Nothing starts submitted work again.
_may_expire if {
	subject.is_submitted
	pods.kind.ttl
}

# The API server gives a RayJob this value. A higher one would keep its pods, which Kueue has stopped counting.
_may_expire if {
	subject.is_submitted
	input.spec.ttlSecondsAfterFinished == 0
}
