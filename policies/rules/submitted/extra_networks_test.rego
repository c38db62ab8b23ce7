package rules.submitted.extra_networks_test

import data.lib.fixtures

test_what_all_pods_join if {
	_found(_joining("infra/storage")) == set()
	_found(_joining(`[{"name": "storage", "namespace": "infra"}]`)) == set()
}

test_the_hardwares_own_network_needs_the_trait if {
	_found(_joining("infra/storage,infra/fabric")) == _refused
	_found(fixtures.with_traits(_joining("infra/storage,infra/fabric"), "rdma")) == set()
}

test_no_trait_opens_any_other if _found(fixtures.with_traits(_joining("vision/private"), "rdma")) == _refused

test_devices if {
	job := fixtures.with_container({"resources": {"limits": {"rdma/ib": "1"}}})
	_found(job) == {"sft asks for the network device rdma/ib, which it is not granted"}
	_found(fixtures.with_traits(job, "rdma")) == set()
}

_key := "k8s.v1.cni.cncf.io/networks"

_refused := {sprintf("sft joins a network that it is not granted, through %s", [_key])}

_joining(value) := object.union(fixtures.job, {"spec": {"template": {"metadata": {"annotations": {_key: value}}}}})

_found(item) := fixtures.messages("extra_networks", fixtures.submitted(item), fixtures.hardware_with({
	"podAnnotations": [{_key: "infra/storage"}],
	"settings": {"rdma": {"networks": ["infra/fabric"]}},
	"networkDevices": ["rdma/ib"],
}))
