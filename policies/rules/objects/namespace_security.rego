# METADATA
# title: Namespaces enforce Pod Security
# description: >-
#   A tenant's Namespace enforces the Pod Security level that its tenant.yaml gives.
# custom:
#   fix: >-
#     Change the level with `podSecurity` in `tenant.yaml`, and nowhere else.
package rules.objects.namespace_security

import data.lib.subject

findings contains {
	"msg": sprintf("%s does not enforce the Pod Security level %s", [subject.name, level]),
	"help": sprintf("pod-security.kubernetes.io/enforce must equal podSecurity in %s", [subject.tenant_file]),
	"field": "podSecurity",
	"path": ["metadata", "labels", "pod-security.kubernetes.io/enforce"],
} if {
	input.kind == "Namespace"
	level := subject.tenant.podSecurity
	not subject.labels["pod-security.kubernetes.io/enforce"] == level
}
