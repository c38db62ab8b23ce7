# METADATA
# title: Routes claim only their tenant's hostnames
# description: >-
#   An HTTPRoute needs the grant of a trait that lets the Gateway in. It attaches to the platform's Gateway, for
#   hostnames that end in .NAMESPACE.DOMAIN, and sends requests only to Services of its own namespace.
# custom:
#   fix: >-
#     Use the trait `expose`, which the platform team grants in `tenant.yaml`.
package rules.objects.routes

import data.lib.paths
import data.lib.subject
import data.lib.text
import data.lib.traits

findings contains {"msg": sprintf("the HTTPRoute of %s %s", [subject.name, problem]), "help": help, "path": path} if {
	input.kind == "HTTPRoute"
	some [problem, help, path] in _problems
}

_problems contains ["needs a grant", help, ["kind"]] if {
	not _granted
	help := sprintf("ask for one of these traits in %s: %s", [subject.tenant_file, text.listing(_exposing)])
}

_problems contains ["names no hostname, and so claims all", _hostname_help, ["spec", "hostnames"]] if {
	not input.spec.hostnames[0]
}

_problems contains [sprintf("claims %v, which is not its tenant's", [hostname]), _hostname_help, path] if {
	some index, hostname in input.spec.hostnames
	not _own(hostname)
	path := ["spec", "hostnames", index]
}

_problems contains ["is not on the platform's Gateway", "see the add-on gateway-api", path] if {
	some index, parent in input.spec.parentRefs
	not _is_gateway(parent)
	path := ["spec", "parentRefs", index]
}

_problems contains ["has a backend other than its own Services", "give only a name and a port", path] if {
	walk(input.spec.rules, [_, value])
	is_object(value)
	some backend in array.concat(object.get(value, "backendRefs", []), [object.get(value, "backendRef", {})])
	not _is_own_service(backend)
	path := paths.to(backend, [])
}

_gateways contains addons["gateway-api"] if some addons in data.gpuplane.addons

_endings contains sprintf(".%s.%s", [subject.namespace, settings.domain]) if some settings in _gateways

_hostname_help := sprintf("its hostnames end in: %s", [text.listing(_endings)])

_own(hostname) if {
	is_string(hostname)
	strings.any_suffix_match(hostname, _endings)
}

_exposing contains name if {
	some name, trait in data.gpuplane.traits
	"gateway-api" in trait.permits.ingress.addons
}

# A listed trait that is not granted has a rule of its own.
_granted if {
	some name in _exposing
	name in array.concat(subject.tenant.traits, sort(traits.listed))
}

_is_gateway(parent) if {
	object.get(parent, "group", "gateway.networking.k8s.io") == "gateway.networking.k8s.io"
	object.get(parent, "kind", "Gateway") == "Gateway"
	some settings in _gateways
	parent.name == settings.gateway
	parent.namespace == object.get(settings, "gatewayNamespace", settings.namespace)
	object.get(settings, "listener", "") in {"", object.get(parent, "sectionName", "")}
}

_is_own_service(backend) if {
	object.get(backend, "group", "") == ""
	object.get(backend, "kind", "Service") == "Service"
	object.get(backend, "namespace", subject.namespace) == subject.namespace
}
