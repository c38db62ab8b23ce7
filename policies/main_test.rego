package main_test

import data.lib.fixtures
import data.main

test_conforming_objects_pass if {
	every item in [fixtures.job, fixtures.cron_job, fixtures.service({})] {
		_rules(item, {}) == {"deny": [], "warn": []}
	}
}

test_the_context_itself_passes if _rules({"gpuplane": fixtures.context}, {}) == {"deny": [], "warn": []}

test_nothing_passes_without_the_context if {
	verdicts := main.deny_gpuplane with input as fixtures.job
	[verdict.rule | some verdict in verdicts] == ["policy-data"]
}

test_every_container_of_every_kind_is_judged if {
	bad := object.union(fixtures.container, {"image": "example.com/b:1"})
	template := object.union(fixtures.template, {"spec": {"initContainers": [bad]}})
	gang := {"apiVersion": "example.com/v1", "kind": "Gang", "metadata": fixtures.job.metadata}
	every item in [
		fixtures.with_pod({"initContainers": [bad]}),
		fixtures.with_pod({"ephemeralContainers": [bad]}),
		object.union(fixtures.cron_job, {"spec": {"jobTemplate": {"spec": {"template": template}}}}),
		object.union(gang, {"spec": {"leader": template}}),
		object.union(gang, {"spec": {"roles": [{"template": fixtures.template}, {"template": template}]}}),
		object.union(gang, {"spec": {"roles": {"worker": {"template": template}}}}),
		{"apiVersion": "v1", "kind": "Pod", "metadata": fixtures.job.metadata, "spec": template.spec},
	] {
		_rules(item, {}).deny == ["registries"]
	}
}

test_an_ungranted_trait_is_one_fault if {
	job := fixtures.with_pod({"securityContext": {"runAsUser": 0, "runAsNonRoot": false}})
	_rules(fixtures.with_traits(job, "run-as-root"), {}).deny == ["trait-grants"]
}

test_a_foreign_namespace_is_one_fault if {
	_rules(object.union(fixtures.job, {"metadata": {"namespace": "default"}}), {}).deny == ["namespaces"]
}

test_a_waiver_covers_its_tenant_or_component if {
	every component in [null, "sft"] {
		_rules(_stranger, {"waivers": [{"rule": "registries", "tenant": "nlp", "component": component}]}).deny == []
	}
}

test_a_waiver_covers_nothing_else if {
	every waiver in [
		{"rule": "image-tags", "tenant": "nlp", "component": null},
		{"rule": "registries", "tenant": "vision", "component": null},
		{"rule": "registries", "tenant": "nlp", "component": "chat"},
	] {
		_rules(_stranger, {"waivers": [waiver]}).deny == ["registries"]
	}
}

test_isolation_cannot_be_waived if {
	waiver := {"rule": "host-access", "tenant": "nlp", "component": null}
	_rules(fixtures.with_pod({"hostPID": true}), {"waivers": [waiver]}).deny == ["host-access"]
}

test_a_published_run_only_warns if {
	_rules(_stranger, {"published": {"nlp-prod": ["sft-ab12cd"]}}) == {"deny": [], "warn": ["registries"]}
}

test_a_namesake_of_a_published_run_is_refused if {
	_rules(_stranger, {"published": {"vision-prod": ["sft-ab12cd"]}}) == {"deny": ["registries"], "warn": []}
}

_stranger := fixtures.with_image("example.com/b:1")

_rules(item, changes) := rules if {
	context := object.union(fixtures.context, changes)
	said := {"deny": main.deny_gpuplane, "warn": main.warn_gpuplane} with input as item with data.gpuplane as context
	rules := {level: [verdict.rule | some verdict in verdicts] | some level, verdicts in said}
}
