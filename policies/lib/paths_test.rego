package lib.paths_test

import data.lib.fixtures
import data.lib.paths

test_a_part_of_the_object if {
	path := paths.to(fixtures.container, ["image"]) with input as fixtures.cron_job
	path == ["spec", "jobTemplate", "spec", "template", "spec", "containers", 0, "image"]
}

test_a_part_that_is_nowhere_still_has_a_path if {
	every part in [{"name": "other"}, "main", null] {
		paths.to(part, ["image"]) == ["image"] with input as fixtures.job
	}
}

test_findings_on_a_container if {
	capable := {"securityContext": {"capabilities": {"add": ["KILL"]}}}
	every case in [
		["registries", {"image": "example.com/b:1"}, ["image"]],
		["image_tags", {"image": "ghcr.io/acme/b"}, ["image"]],
		["host_access", {"ports": [{"containerPort": 1}, {"hostPort": 2}]}, ["ports", 1, "hostPort"]],
		["plain_secrets", {"env": [{"name": "A"}, {"name": "A_TOKEN", "value": "x"}]}, ["env", 1, "name"]],
		["privileges", {"securityContext": {"privileged": true}}, ["securityContext"]],
		["privileges", {"securityContext": {"runAsUser": 0}}, ["securityContext", "runAsUser"]],
		["privileges", capable, ["securityContext", "capabilities", "add", 0]],
		["gpu_visibility", {"env": [{"name": "AMD_VISIBLE_DEVICES"}]}, ["env", 0, "name"]],
		["gpu_visibility", {"envFrom": [{}]}, ["envFrom"]],
		["gpu_visibility", {"volumeMounts": [{"mountPath": "/nvidia-container-devices"}]}, ["volumeMounts", 0, "mountPath"]],
		["resources", {"resources": null}, ["resources"]],
	] {
		[rule, change, keys] := case
		job := fixtures.with_pod({"initContainers": [fixtures.container, object.union(fixtures.container, change)]})
		_paths(rule, job) == {array.concat(["spec", "template", "spec", "initContainers", 1], keys)}
	}
}

test_findings_on_a_pod if {
	every case in [
		["registries", {"volumes": [{"image": {"reference": "example.com/b:1"}}]}, ["volumes", 0, "image", "reference"]],
		["host_access", {"hostPID": true}, ["hostPID"]],
		["host_access", {"volumes": [{"name": "a"}, {"hostPath": {}}]}, ["volumes", 1, "hostPath"]],
		["placement", {"nodeName": "a"}, ["nodeName"]],
		["pod_security", {"volumes": [{"nfs": {}}]}, []],
		["service_account", {"serviceAccountName": "a"}, ["serviceAccountName"]],
		["service_account", {"automountServiceAccountToken": true}, ["automountServiceAccountToken"]],
		["tolerations", {"tolerations": [fixtures.gpu_taint, {"key": "a"}]}, ["tolerations", 1, "key"]],
	] {
		[rule, change, keys] := case
		_paths(rule, fixtures.with_pod(change)) == {array.concat(["spec", "template", "spec"], keys)}
	}
}

test_findings_on_labels if {
	every rule, key in {"cost_labels": "cost/center", "queue_label": "kueue.x-k8s.io/queue-name"} {
		_paths(rule, fixtures.with_labels({key: "other"})) == {["metadata", "labels", key]}
		_paths(rule, fixtures.with_pod_labels({key: "other"})) == {["spec", "template", "metadata", "labels", key]}
	}
}

test_findings_below_a_schedule if {
	changed := object.union(fixtures.cron_job, {"spec": {"jobTemplate": {"spec": {
		"suspend": false,
		"ttlSecondsAfterFinished": 1,
	}}}})
	_paths("suspension", changed) == {["spec", "jobTemplate", "spec", "suspend"]}
	_paths("no_reruns", changed) == {["spec", "jobTemplate", "spec", "ttlSecondsAfterFinished"]}
}

_paths(rule, item) := {finding.path | some finding in fixtures.whole_findings(rule, item, {})}
