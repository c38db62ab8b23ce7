# METADATA
# description: Gathers the rules' findings on one object, less those that a Waiver lifts.
package lib.verdicts

import data.lib.pods
import data.lib.subject

standing contains object.union(_as_object(finding), {"rule": id}) if {
	some [group, name, finding] in _found
	id := replace(name, "_", "-")
	not _waived(group, name, id)
}

# A published run cannot change any more, so a finding on it can only be a warning.
published if subject.labels["gpuplane.dev/name"] in data.gpuplane.published[subject.namespace]

# A document without a kind, such as policy-data.json, is no Kubernetes object.
_found contains ["objects", name, finding] if {
	input.kind
	data.gpuplane.environment.name
	some name, finding
	data.rules.objects[name].findings[finding]
}

_found contains ["pods", name, finding] if {
	pods.is_workload
	data.gpuplane.environment.name
	some name, finding
	data.rules.pods[name].findings[finding]
}

_found contains ["submitted", name, finding] if {
	subject.is_submitted
	data.gpuplane.environment.name
	some name, finding
	data.rules.submitted[name].findings[finding]
}

_as_object(finding) := finding if is_object(finding)

_as_object(finding) := {"msg": finding} if not is_object(finding)

_waived(group, name, id) if {
	data.rules[group][name].waivable == true
	some waiver in data.gpuplane.waivers
	waiver.rule == id
	waiver.tenant == subject.tenant_name
	object.get(waiver, "component", null) in {null, object.get(subject.labels, "cost/component", null)}
}
