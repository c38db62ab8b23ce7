# METADATA
# title: Only a tenant's groups get access
# description: >-
#   A RoleBinding names only the groups of its tenant, and where it has `submit`, its submitters. It never names one
#   of Kubernetes' system groups.
# custom:
#   fix: >-
#     Under `groups` in `tenant.yaml`, list only groups that hold this tenant's people.
package rules.objects.rbac_subjects

import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s gives access to the system group %s", [subject.name, name]),
	"help": "name a group that holds only this tenant's people",
	"field": "groups",
	"path": ["subjects", index, "name"],
} if {
	input.kind == "RoleBinding"
	some index, member in input.subjects
	_system_group(member)
	name := member.name
}

findings contains {
	"msg": sprintf("%s gives access to %v %v, which is not one of %s's groups", [
		subject.name,
		object.get(member, "kind", "subject"),
		object.get(member, "name", "without a name"),
		subject.tenant_name,
	]),
	"help": sprintf("its groups: %s", [text.listing(subject.tenant.groups)]),
	"field": "groups",
	"path": ["subjects", index],
} if {
	input.kind == "RoleBinding"
	some index, member in input.subjects
	not _own_group(member)
	not _own_submitter(member)
	not _system_group(member)
}

_system_group(member) if {
	member.kind == "Group"
	startswith(member.name, "system:")
}

_own_group(member) if {
	member.kind == "Group"
	member.name in subject.tenant.groups
}

_own_submitter(member) if {
	member.kind == "ServiceAccount"
	subject.tenant.submit == true
	concat("/", [member.namespace, member.name]) in subject.tenant.submitters
}
