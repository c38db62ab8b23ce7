package rules.objects.routes_test

import data.lib.fixtures

test_own_route if _said({}) == set()

test_foreign_hostname if {
	every hostname in ["a.ads-prod.example.com", "a.x-nlp-prod.example.com", "*.example.com", "a.nlp-prod.org"] {
		_found({"hostnames": [hostname]}, _context) == {{
			"msg": sprintf("the HTTPRoute of sft claims %s, which is not its tenant's", [hostname]),
			"help": "its hostnames end in: .nlp-prod.example.com",
			"value": hostname,
		}}
	}
}

test_no_hostname if _said({"hostnames": []}) == {"HTTPRoute"}

test_other_parent if {
	every change in [{"name": "internal"}, {"namespace": "other"}, {"kind": "Service"}, {"sectionName": "http"}] {
		_said({"parentRefs": [object.union(_parent, change)]}) == {"parentRefs"}
	}
}

test_other_backend if {
	foreign := {"name": "rank", "namespace": "ads-prod"}
	mirror := {"filters": [{"requestMirror": {"backendRef": foreign}}]}
	every rule in [{"backendRefs": [foreign]}, {"backendRefs": [{"kind": "Backend"}]}, mirror] {
		_said({"rules": [rule]}) == {"backendRefs"}
	}
}

test_ungranted if _found({}, object.remove(_context, ["tenants"])) == {{
	"msg": "the HTTPRoute of sft needs a grant",
	"help": "ask for one of these traits in tenants/nlp/tenant.yaml: expose",
	"value": "HTTPRoute",
}}

_context := {
	"addons": [{"gateway-api": {"gateway": "public", "namespace": "edge", "domain": "example.com", "listener": "https"}}],
	"traits": {"expose": {"permits": {"ingress": {"addons": ["gateway-api"]}}}},
	"tenants": {"nlp": {"traits": ["expose"]}},
}

_parent := {"name": "public", "namespace": "edge", "sectionName": "https"}

_spec := {
	"parentRefs": [_parent],
	"hostnames": ["api.nlp-prod.example.com"],
	"rules": [{"backendRefs": [{"name": "sft", "port": 80}]}],
}

_found(change, context) := fixtures.findings_given("routes", route, context) if {
	route := object.union(fixtures.service(object.union(_spec, change)), {"kind": "HTTPRoute"})
}

_said(change) := {finding.value | some finding in _found(change, _context)}
