package rules.objects.known_kinds_test

import data.lib.fixtures

test_described_kind if _found(fixtures.job) == set()

test_platform_kind if _found(fixtures.tenancy("ResourceQuota", "quota", {})) == set()

test_unknown_kind if _found(object.union(fixtures.job, {"kind": "DaemonSet"})) == {_finding("DaemonSet of batch/v1")}

test_other_version if _found(object.union(fixtures.job, {"apiVersion": "batch/v2"})) == {_finding("Job of batch/v2")}

test_no_version if _found(fixtures.without("apiVersion")) == {_finding("Job of no apiVersion")}

_finding(kind) := {
	"msg": sprintf("sft is a %s, a kind that the gate does not know", [kind]),
	"help": "describe the kind in components/kinds.yaml",
}

_found(item) := fixtures.findings("known_kinds", item)
