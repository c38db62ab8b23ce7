"""Small platforms of one environment, and seeded random ones whose runs sit on the edges of their quotas."""

import random
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from tests.support.repo import CATALOGUE
from tests.testbed.repository import EXAMPLE, document

LABEL_KEYS = ["example.com/pool", "example.com/pool", "example.com/model", "example.com/rack"]
OTHER_RESOURCES = {"ephemeral-storage": ["700Gi", "1500G"], "rdma/hca": ["1", "4", "8"]}
TENANTS = ["red", "green", "blue"]


@dataclass(frozen=True)
class Fleet:
    env: str
    hardware: dict
    quotas: dict
    """By tenant, then hardware, as in a Tenant."""
    spare: dict = field(default_factory=dict)
    components: dict = field(default_factory=dict)
    """Specs by tenant and name."""
    departments: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)
    """Each tenant's department."""
    nodes: dict = field(default_factory=dict)
    """By hardware, where their number matters."""
    cluster: dict = field(default_factory=dict)
    """More fields of the Cluster."""

    def write(self, root):
        repository = EXAMPLE.copy(root, CATALOGUE)
        # So many nodes that only quota refuses a run: without topology, Kueue does not look at nodes.
        cluster = {"server": "https://kubernetes.default.svc", "kubernetes": "1.34", **self.cluster}
        cluster["nodes"] = dict.fromkeys(self.hardware, 10_000) | self.nodes
        repository.write(
            "platform/platform.yaml",
            document("Platform", "fleet", EXAMPLE.specs("Platform")["acme"]),
            document("Cluster", "main", cluster),
            *(document("Hardware", name, spec) for name, spec in self.hardware.items()),
            *(document("Department", name, spec) for name, spec in self.departments.items()),
        )
        environment = document("Environment", self.env, {"clusters": ["main"], "spare": self.spare})
        repository.write(f"environments/{self.env}.yaml", environment)
        for tenant, quota in self.quotas.items():
            spec = {
                "owners": [f"@acme/{tenant}"],
                "groups": [tenant],
                "costCenter": "cc",
                "traits": ["burst"],
            }
            spec["quota"] = {self.env: quota}
            spec |= {"department": self.members[tenant]} if tenant in self.members else {}
            repository.write(f"tenants/{tenant}/tenant.yaml", document("Tenant", tenant, spec))
        for (tenant, name), spec in self.components.items():
            spec = {"env": self.env, "image": "ghcr.io/acme/model:1", **spec}
            repository.write(f"tenants/{tenant}/{name}.yaml", document("Component", name, spec))
        return repository

    def without(self, components):
        return replace(self, components={k: v for k, v in self.components.items() if k not in components})

    def with_room_for_everything(self):
        vast = {
            name: {"gpus": 1000} if "resource" in spec else _spelt(10**6, 10**7)
            for pool, spec in self.hardware.items()
            for name in spec.get("slices", [pool])
        }
        quotas = {tenant: {name: vast[name] for name in own} for tenant, own in self.quotas.items()}
        hardware = deepcopy(self.hardware)
        for level in (level for spec in hardware.values() for level in spec.get("topology", {}).values()):
            del level["nodes"]
        return replace(self, quotas=quotas, hardware=hardware, nodes={})


def training_job(hardware, *, burst=False, **size):
    return {"type": "training-job", "hardware": hardware, **size, **({"traits": ["burst"]} if burst else {})}


def service(hardware, **size):
    return {"type": "inference-service", "hardware": hardware, "port": 8000, **size}


def random_fleet(env, seed):
    """Its sums only aim the runs at the edges. Whether a run can start is for the gate and Kueue to say."""
    rng = random.Random(seed)
    fleet = Fleet(env, {}, {tenant: {} for tenant in TENANTS})
    kinds = [(f"gpu{n}", _add_gpu_hardware) for n in range(rng.randint(2, 3))]
    kinds += [(f"cpu{n}", _add_cpu_hardware) for n in range(rng.randint(1, 2))]
    rng.shuffle(kinds)
    for position, (name, add) in enumerate(kinds):
        # Flavors may be listed by name or as written, so neither order follows the kind of hardware.
        name = f"{rng.choice('am')}-{name}"
        labels = {rng.choice(LABEL_KEYS): name} | rng.choice([{}, {"example.com/zone": "east"}])
        fleet.hardware[name] = {"nodeLabels": labels}
        add(fleet, name, TENANTS if position == 0 else rng.sample(TENANTS, rng.randint(2, 3)), rng)
    return fleet


def _add_gpu_hardware(fleet, name, tenants, rng):
    per_node = rng.choice([1, 4, 8, 8])
    millicores, mebibytes = rng.choice([7500, 11_625, 23_000]), rng.choice([30_720, 61_001, 235_520])
    resource = rng.choice(["nvidia.com/gpu", "nvidia.com/gpu", "amd.com/gpu"])
    others = {other: rng.choice(sizes) for other, sizes in OTHER_RESOURCES.items() if rng.random() < 0.4}
    fleet.hardware[name] |= {
        "resource": resource,
        "node": {
            "gpus": per_node,
            **_spelt(millicores * per_node, mebibytes * per_node),
            "resources": others,
        },
        "taints": rng.choice([[], [{"key": resource, "effect": "NoSchedule"}]]),
    }
    fleet.spare[name] = rng.choice([0, 0, 1, 4])
    quotas, held = {}, Counter()
    for tenant in tenants:
        quota = quotas[tenant] = fleet.quotas[tenant][name] = {"gpus": rng.choice([0, 2, 3, 4, 8, 12, 16])}
        quota |= rng.choice([{}, {"borrow": rng.randint(0, 8)}])
        quota |= rng.choice([{}, {"lend": rng.randint(0, quota["gpus"])}])
        if quota["gpus"] and rng.random() < 0.5:
            held[tenant] = rng.randint(1, 2)
            replicas = rng.choice([held[tenant], {"min": held[tenant], "max": 3}])
            _add(fleet, tenant, service(name, gpus=1, replicas=replicas))

    for tenant, quota in quotas.items():
        left = quota["gpus"] - held[tenant]
        lent = sum(q.get("lend", q["gpus"]) for peer, q in quotas.items() if peer != tenant)
        most = left + min(quota.get("borrow", 1000), fleet.spare[name] + lent)
        for gpus, burst in [(left, False), (left + 1, False), (most, True), (most + 1, True)]:
            if gpus:
                per_pod = max(n for n in range(1, per_node + 1) if gpus % n == 0)
                _add(fleet, tenant, training_job(name, burst=burst, gpus=gpus, nodes=gpus // per_pod))
        # Fewer GPUs than are left, with all the cores or memory that came with the rest.
        if (pods := left // per_node + 1) < left:
            cpu, memory = millicores * left // pods, mebibytes * left // pods
            for size in [(cpu, memory), rng.choice([(cpu + 1, memory), (cpu, memory + 1)])]:
                _add(fleet, tenant, training_job(name, gpus=pods, nodes=pods, **_spelt(*size)))


def _add_cpu_hardware(fleet, name, tenants, rng):
    others = rng.choice([{}, {"ephemeral-storage": "700Gi"}])
    fleet.hardware[name]["node"] = {"cpu": 64, "memory": "256Gi", "resources": others}
    spare = rng.choice([(0, 0), (4000, 8192)])
    fleet.spare[name] = _spelt(*spare)
    quotas = {t: (rng.choice([4000, 6500, 16_000]), rng.choice([8192, 20_000, 65_536])) for t in tenants}
    everything = tuple(map(sum, zip(spare, *quotas.values(), strict=True)))
    for tenant, quota in quotas.items():
        fleet.quotas[tenant][name] = _spelt(*quota)
        held = rng.choice([(0, 0), (1500, 2048)])
        if any(held):
            _add(fleet, tenant, service(name, gpus=0, replicas=1, **_spelt(*held)))
        for limit, burst in [(quota, False), (everything, True)]:
            cpu, memory = limit[0] - held[0], limit[1] - held[1]
            for size in [(cpu, memory), rng.choice([(cpu + 1, memory), (cpu, memory + 1)])]:
                _add(fleet, tenant, training_job(name, burst=burst, gpus=0, **_spelt(*size)))


def _add(fleet, tenant, spec):
    fleet.components[tenant, f"c{len(fleet.components)}"] = spec


def _spelt(millicores, mebibytes):
    return {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
