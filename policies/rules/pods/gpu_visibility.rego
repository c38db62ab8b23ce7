# METADATA
# title: A container sees only its own GPUs
# description: >-
#   A container without GPUs has NVIDIA_VISIBLE_DEVICES=void, and one with GPUs leaves that variable to the
#   device plugin. No other variable that picks GPUs is set, and nothing is mounted where the NVIDIA runtime reads
#   its list of devices.
# custom:
#   fix: >-
#     Remove the variable that the finding names from `envVars`, or move the mount.
package rules.pods.gpu_visibility

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.tables

findings contains {
	"msg": sprintf("%s could see GPUs that it was not given, through %s", [subject.name, name]),
	"help": "gpuplane sets that variable: leave it out of envVars, and give any envFrom a prefix",
	"field": "envVars",
	"path": _path(container, name),
} if {
	some container in pods.containers
	settings := {[variable.name, object.get(variable, "value", null)] |
		some variable in container.env
		variable.name in tables.gpu_variables
	}
	not _confined(container, settings)
	some name in _to_blame(settings)
}

findings contains {
	"msg": sprintf("%s mounts %s, where the NVIDIA runtime reads which GPUs to expose", [subject.name, path]),
	"help": "mount it somewhere else",
	"path": paths.to(container, ["volumeMounts", index, "mountPath"]),
} if {
	some container in pods.containers
	some index, mount in container.volumeMounts
	path := mount.mountPath
	is_string(path)

	# /var/run is usually a link to /run, so the folder has more than one path.
	"nvidia-container-devices" in split(path, "/")
}

_confined(container, settings) if {
	count(settings) == 0
	_has_gpus(container)
	not _imports_variable(container)
}

_confined(container, settings) if {
	settings == {["NVIDIA_VISIBLE_DEVICES", "void"]}
	not _has_gpus(container)
	not _imports_for_other_vendor(container)
}

# The variable above wins over envFrom, and switches off NVIDIA's runtime only.
_imports_for_other_vendor(container) if {
	_imports_variable(container)
	is_string(subject.hardware.resource)
	not startswith(subject.hardware.resource, "nvidia.com/")
}

_to_blame(settings) := others if {
	others := {name | some [name, _] in settings} - {"NVIDIA_VISIBLE_DEVICES"}
	count(others) > 0
} else := {"NVIDIA_VISIBLE_DEVICES"}

_path(container, name) := paths.to(container, ["env", max(indexes), "name"]) if {
	indexes := {index | some index, variable in container.env; variable.name == name}
	count(indexes) > 0
} else := paths.to(container, ["envFrom"])

_has_gpus(container) if {
	some side in ["limits", "requests"]
	amount := container.resources[side][subject.hardware.resource]
	regex.match(`^\+?[0.]*[1-9]`, sprintf("%v", [amount]))
}

# Members write their own Secrets, so one that is imported whole could hold the variable.
_imports_variable(container) if {
	some source in container.envFrom
	is_object(source)
	prefix := object.get(source, "prefix", "")
	is_string(prefix)
	strings.any_prefix_match(tables.gpu_variables, prefix)
}
