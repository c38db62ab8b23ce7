# METADATA
# title: Pods stay on their hardware
# description: >-
#   Every pod names its hardware, selects all of that hardware's node labels, rules out the cluster's other hardware,
#   and has the RuntimeClass that the platform declares. Otherwise Kueue could charge it to one kind of node while
#   it runs on another.
# custom:
#   fix: >-
#     Choose with the component's `hardware`, or in a plain Job with the label `gpuplane.dev/hardware`. Leave the
#     node selection to gpuplane.
package rules.pods.node_selection

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s names no hardware", [subject.name]),
	"help": sprintf("give it the label %s, with one of: %s", [_label, text.listing(own)]),
	"path": ["metadata", "labels"],
} if {
	not subject.labels[_label]
	own := subject.tenant.hardware
}

findings contains {
	"msg": sprintf("%s is placed on %s, and %s", [subject.name, subject.labels[_label], problem]),
	"help": "gpuplane sets that from the hardware; nothing else may set or remove it",
	"path": paths.to(template, keys),
} if {
	subject.tenant_name
	hardware := subject.hardware
	some template in pods.templates
	some [problem, keys] in _problems(template, hardware)
}

_label := "gpuplane.dev/hardware"

_problems(template, hardware) := union({
	{["its pods are not labelled so", ["metadata", "labels", _label]] |
		not template.metadata.labels[_label] == subject.labels[_label]
	},
	{[sprintf("its pods do not select %s=%s", [key, value]), ["spec", "nodeSelector"]] |
		some key, value in hardware.nodeLabels
		not template.spec.nodeSelector[key] == value
	},
	{["its node affinity does not rule out other hardware", ["spec", "affinity"]] |
		hardware.nodeAffinity[0]
		not _excludes_others(template.spec, hardware.nodeAffinity)
	},
	{[sprintf("its pods lack the RuntimeClass %s", [hardware.runtimeClass]), ["spec", "runtimeClassName"]] |
		is_string(hardware.runtimeClass)
		not template.spec.runtimeClassName == hardware.runtimeClass
	},
})

# A node has to match only one term, so each term must rule the others out.
_excludes_others(pod, choices) if {
	terms := pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
	terms[0]
	every term in terms {
		some choice in choices
		every expression in choice {
			expression in term.matchExpressions
		}
	}
}
