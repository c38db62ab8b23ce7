package rules.objects.queue_isolation_test

import data.lib.fixtures

test_own_namespace if _found(_queue("nlp-prod", _selecting("nlp-prod"))) == set()

test_open_to_others if {
	every spec in [{}, {"namespaceSelector": {}}, _selecting("vision-prod")] {
		_found(_queue("nlp-prod", spec)) == {{
			"msg": "ClusterQueue nlp-prod is not open to the namespace nlp-prod alone",
			"help": "its namespaceSelector must match kubernetes.io/metadata.name and nothing else",
		}}
	}
}

test_queue_of_no_tenant if _found(_queue("nlp", _selecting("nlp-prod"))) == {{
	"msg": "ClusterQueue nlp belongs to no tenant",
	"help": "a ClusterQueue is called TENANT-ENVIRONMENT, or what `queues` in its tenant.yaml says",
}}

test_own_local_queue if _found(fixtures.tenancy("LocalQueue", "q", {"spec": {"clusterQueue": "nlp-prod"}})) == set()

test_foreign_local_queue if _found(fixtures.tenancy("LocalQueue", "q", {"spec": {"clusterQueue": "nlp-dev"}})) == {{
	"msg": "LocalQueue q does not feed nlp's own ClusterQueue",
	"help": "set clusterQueue to nlp-prod",
}}

_queue(name, spec) := fixtures.cluster_wide("ClusterQueue", name, {"spec": spec})

_selecting(namespace) := {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}

_found(item) := fixtures.findings("queue_isolation", item)
