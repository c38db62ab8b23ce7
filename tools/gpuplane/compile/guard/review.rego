# METADATA
# description: >-
#   Answers the API server. A new object is judged in the first mutating webhook, because there it is still as its
#   author wrote it, like a file in git. What operators' webhooks add later, they add to published objects too.
package gpuplaneguard

import data.gpuplane_guard_changes as changes
import data.gpuplane_guard_defaults as defaults
import data.gpuplane_guard_settings as settings
import data.gpuplane_guard_sizes as sizes

mutate := _review(object.union(_decision(verdicts), {"patchType": "JSONPatch", "patch": patch})) if {
	_is_known
	filled := defaults.filled with input as _signed
	verdicts := _causes(_verdicts(filled) | _size_verdicts(filled), filled)
	patch := base64.encode(json.marshal([{"op": "add", "path": concat("", ["/", key]), "value": filled[key]} |
		some key in ["metadata", "spec"]
		filled[key]
	]))
} else := _review(_unknown)

validate := _review(_decision(_final_verdicts)) if {
	input.request.operation == "CREATE"
} else := _review(_decision(changes.verdicts | _new_verdicts)) if {
	input.request.operation == "UPDATE"
	_is_known
} else := _review(_decision(changes.verdicts)) if {
	input.request.operation == "DELETE"
} else := _review(_unknown)

_is_known if data.gpuplane.namespaces[input.request.namespace]

_unknown := _decision({{
	"rule": "submit-grants",
	"msg": sprintf("the guard cannot judge this request in %v", [input.request.namespace]),
	"help": "if submit was granted just now, try again once the guard has restarted",
}})

_review(response) := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

_decision(verdicts) := {
	"uid": input.request.uid,
	"allowed": count(errors) == 0,
	"status": {"code": 403, "message": concat("\n", errors)},
	"warnings": [_line("warning", verdict) | some verdict in verdicts; verdict.warns],
} if {
	errors := {_line("error", verdict) | some verdict in verdicts; not verdict.warns}
}

_line(severity, verdict) := sprintf("%s[%v]: %v. help: %v", [severity, verdict.rule, verdict.msg, verdict.help]) if {
	verdict.help
} else := sprintf("%s[%v]: %v", [severity, verdict.rule, object.get(verdict, "msg", verdict)])

# The object with who sent it, and with a name for its pods that no published object selects.
_signed := object.union(input.request.object, {"metadata": {
	"namespace": input.request.namespace,
	"annotations": {"gpuplane.dev/submitted-by": input.request.userInfo.username},
	"labels": {"gpuplane.dev/submitted": "true", "gpuplane.dev/name": _name},
}})

_name := name if {
	name := input.request.object.metadata.labels["gpuplane.dev/name"]
	startswith(name, settings.namePrefix)
} else := concat("", [settings.namePrefix, substring(crypto.sha256(input.request.uid), 0, 12)])

# What the gate would say of an object, by every rule that conftest would run.
_verdicts(body) := found if {
	written := defaults.as_written(body)
	file := {"dir": data.gpuplane.environment.name, "name": concat("", [written.metadata.name, ".yaml"])}
	found := _found with input as written with data.gpuplane.waivers as _waivers with data.conftest.file as file
}

_found contains object.union({"rule": id, "warns": startswith(name, "warn")}, _fields(name, item)) if {
	some name, id in settings.rules
	some item in data.main[name]
}

_fields(name, item) := object.filter(item, ["rule", "msg", "help"]) if {
	endswith(name, "_gpuplane")
} else := object.filter(item, ["msg", "help"]) if {
	is_object(item)
} else := {"msg": item}

# The guard outlives the day of its release.
_waivers := [waiver |
	some waiver in data.gpuplane.waivers
	waiver.expires >= time.format([time.now_ns(), "UTC", "2006-01-02"])
]

# Without hardware an object gets no defaults, and so breaks rules that its author need not know.
_causes(verdicts, body) := causes if {
	not settings.hardware[object.get(body.metadata.labels, "gpuplane.dev/hardware", "")]
	causes := {verdict | some verdict in verdicts; verdict.rule in {"node-selection", "placement"}; not verdict.warns}
	count(causes) > 0
} else := verdicts

_size_verdicts(body) := found if {
	found := sizes.verdicts with input as body
}

_new_verdicts := _verdicts(input.request.object) - _verdicts(input.request.oldObject)

# No later webhook may take the object out of its queue or its owner's bill.
_final_verdicts contains verdict if {
	some verdict in _verdicts(input.request.object)
	verdict.rule in {"queue-label", "suspension", "cost-labels", "node-selection"}
}

_final_verdicts contains {"rule": "submit-grants", "msg": "this has not been through the guard's first webhook"} if {
	sender := object.get(input.request.object, ["metadata", "annotations", "gpuplane.dev/submitted-by"], null)
	sender != input.request.userInfo.username
}
