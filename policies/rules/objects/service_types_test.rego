package rules.objects.service_types_test

import data.lib.fixtures

test_no_type if _found(fixtures.service({})) == set()

test_cluster_ip if _found(fixtures.service({"type": "ClusterIP", "externalIPs": []})) == set()

test_other_types if {
	every type in ["NodePort", "LoadBalancer", "ExternalName"] {
		_found(fixtures.service({"type": type})) == {{
			"msg": sprintf("sft has a Service of type %s, and only ClusterIP is allowed", [type]),
			"help": "use ClusterIP, and reach it by port-forward or from its own namespace",
		}}
	}
}

test_external_ips if _found(fixtures.service({"externalIPs": ["192.0.2.1"]})) == {{
	"msg": "sft has a Service with externalIPs, which can take over others' traffic",
	"help": "remove externalIPs",
}}

_found(item) := fixtures.findings("service_types", item)
