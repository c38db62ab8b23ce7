"""The Nodes and volumes that a cluster would have if it were as its documents say."""

from tests.testbed.client import ref


def node(name, labels, allocatable, taints=()):
    resources = {"pods": "110"} | {resource: str(amount) for resource, amount in allocatable.items()}
    obj = ref("v1", "Node", name)
    obj["metadata"]["labels"] = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels}
    status = {
        "capacity": resources,
        "allocatable": resources,
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return obj | {"spec": {"taints": list(taints)}, "status": status}


def nodes(repository, cluster):
    """A cluster's Node objects, by hardware."""
    hardware = repository.specs("Hardware")
    return {
        name: [_node_of(name, index, hardware[name]) for index in range(count)]
        for name, count in repository.specs("Cluster")[cluster]["nodes"].items()
    }


def watched_nodes(repository, cluster):
    """Those of hardware with a topology, without which Kueue admits nothing there."""
    hardware = repository.specs("Hardware")
    return [
        _node_of(name, index, hardware[name])
        for name, count in repository.specs("Cluster")[cluster]["nodes"].items()
        if "topology" in hardware[name]
        for index in range(count)
    ]


def _node_of(name, index, hardware):
    size = hardware["node"]
    allocatable = {"cpu": size["cpu"], "memory": size["memory"], **size.get("resources", {})}
    if "resource" in hardware:
        for cut in hardware.get("slices", {"whole": {}}).values():
            resource = f"nvidia.com/mig-{cut['mig']}" if "mig" in cut else hardware["resource"]
            sharers = cut.get("timeSlicing") or cut.get("mps")
            count = size["gpus"] * cut.get("perGpu", 1) * (sharers or 1)
            allocatable[f"{resource}.shared" if sharers else resource] = count
    places = {
        level["label"]: f"{name}-{index // level.get('nodes', 2)}"
        for level in hardware.get("topology", {}).values()
    }
    return node(f"{name}-{index}", hardware["nodeLabels"] | places, allocatable, hardware.get("taints", ()))


def volume_for(claim):
    """What a provisioner would make for a claim. The scheduler holds back a pod whose claim is unbound."""
    namespace, name = claim["metadata"]["namespace"], claim["metadata"]["name"]
    spec = {
        "storageClassName": claim["spec"]["storageClassName"],
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "claimRef": {"namespace": namespace, "name": name},
        "csi": {"driver": "testbed.example.com", "volumeHandle": f"{namespace}.{name}"},
    }
    return ref("v1", "PersistentVolume", f"{namespace}.{name}") | {"spec": spec}
