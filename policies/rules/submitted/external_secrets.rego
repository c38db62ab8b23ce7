# METADATA
# title: External secrets are the tenant's own
# description: >-
#   A submitted ExternalSecret is as the trait external-secret renders it. It reads single keys of the platform's
#   store, from under its own tenant and environment.
# custom:
#   fix: >-
#     Use the trait `external-secret`.
package rules.submitted.external_secrets

import data.lib.subject

findings contains {
	"msg": sprintf("the ExternalSecret of %s could read or write what is not its own", [subject.name]),
	"help": "use the trait external-secret",
	"path": ["spec"],
} if {
	input.kind == "ExternalSecret"
	not _is_confined
}

_is_confined if {
	spec := input.spec
	object.keys(spec) - {"refreshInterval", "secretStoreRef", "target", "data"} == set()
	object.remove(spec.target, ["deletionPolicy"]) == {
		"name": concat(".", [input.metadata.name, "external"]),
		"creationPolicy": "Owner",
	}
	some addons in data.gpuplane.addons
	settings := addons["external-secrets"]
	spec.secretStoreRef == {"kind": "ClusterSecretStore", "name": settings.store}
	separator := object.get(settings, "separator", "/")
	names := [subject.tenant_name, data.gpuplane.environment.name]

	# Such a name's prefix could be the start of another tenant's.
	not contains(concat(" ", names), separator)
	prefix := concat("", [object.get(settings, "prefix", ""), concat(separator, names), separator])
	every entry in spec.data {
		object.keys(entry) == {"secretKey", "remoteRef"}
		startswith(entry.remoteRef.key, prefix)
		regex.match(`^\w[-.\w]*(/\w[-.\w]*)*$`, trim_prefix(entry.remoteRef.key, prefix))
	}
}
