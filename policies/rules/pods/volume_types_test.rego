package rules.pods.volume_types_test

import data.lib.fixtures

test_a_claim if _found(_job({"persistentVolumeClaim": {"claimName": "data"}}), {}) == set()

test_what_the_node_mounts if {
	every source, value in {"nfs": {"server": "192.0.2.1", "path": "/"}, "csi": {"driver": "a.example.com"}} {
		_found(_job({source: value}), {}) == {{
			"msg": sprintf("sft has a volume of type %s, which is outside its tenant's storage", [source]),
			"help": "mount a component of type volume",
		}}
	}
}

test_a_raw_object if {
	job := fixtures.with_pod({"volumes": [{"name": "a", "csi": {"driver": "a.example.com"}}]})
	_found(job, {}) == set()
	count(_found(object.union(job, {"metadata": {"labels": {"gpuplane.dev/type": "manifest"}}}), {})) == 1
}

test_what_is_permitted if {
	job := _job({"csi": {"driver": "a.example.com"}})
	_found(job, {"types": {"training-job": {"permits": {"volumes": ["csi"]}}}}) == set()
	_found(fixtures.with_traits(job, "rdma"), {"traits": {"rdma": {"permits": {"volumes": ["csi"]}}}}) == set()
}

_job(volume) := fixtures.submitted(fixtures.with_pod({"volumes": [object.union({"name": "a"}, volume)]}))

_found(item, changes) := fixtures.findings_given("volume_types", item, changes)
