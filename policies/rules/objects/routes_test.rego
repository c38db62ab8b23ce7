package rules.objects.routes_test

import data.lib.fixtures

test_own_route if _said({}) == set()

test_foreign_hostname if {
	every hostname in ["a.ads-prod.example.com", "a.x-nlp-prod.example.com", "*.example.com", "a.nlp-prod.org"] {
		_found({"hostnames": [hostname]}, _context) == {{
			"msg": sprintf("the HTTPRoute of sft claims %s, which is not its tenant's", [hostname]),
			"help": "its hostnames end in: .nlp-prod.example.com",
		}}
	}
}

test_no_hostname if _said({"hostnames": []}) == {["spec", "hostnames"]}

test_other_parent if {
	every change in [{"name": "internal"}, {"namespace": "other"}, {"kind": "Service"}, {"sectionName": "http"}] {
		_said({"parentRefs": [object.union(_parent, change)]}) == {["spec", "parentRefs", 0]}
	}
}

test_other_backend if {
	foreign := {"name": "rank", "namespace": "ads-prod"}
	mirror := {"filters": [{"requestMirror": {"backendRef": foreign}}]}
	_said({"rules": [mirror]}) == {["spec", "rules", 0, "filters", 0, "requestMirror", "backendRef"]}
	every rule in [{"backendRefs": [foreign]}, {"backendRefs": [{"kind": "Backend"}]}] {
		_said({"rules": [rule]}) == {["spec", "rules", 0, "backendRefs", 0]}
	}
}

test_ungranted if _found({}, object.remove(_context, ["tenants"])) == {{
	"msg": "the HTTPRoute of sft needs a grant",
	"help": "ask for one of these traits in tenants/nlp/tenant.yaml: expose",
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

_route(change) := object.union(fixtures.service(object.union(_spec, change)), {"kind": "HTTPRoute"})

_found(change, context) := fixtures.findings_given("routes", _route(change), context)

_said(change) := {finding.path | some finding in fixtures.whole_findings("routes", _route(change), _context)}
