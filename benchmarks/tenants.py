"""A random tenant: a mix of components, and the quota and grants that they need."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from benchmarks.components import Setting, random_workload, traits_of
from gpuplane.model.values import Json, overlay


def _hardware(pool: str, node: Json, *taints: str) -> Json:
    spec: Json = {"node": node, "nodeLabels": {"example.com/pool": pool}}
    if "gpus" in node:
        spec["resource"] = "nvidia.com/gpu"
        spec["taints"] = [{"key": key, "effect": "NoSchedule"} for key in ("nvidia.com/gpu", *taints)]
    return spec


_RDMA = {"resource": "rdma/ib", "networks": ["fabric/rail-0"], "envVars": {"NCCL_IB_HCA": "mlx5"}}
HARDWARE = {
    "cpu": _hardware("cpu", {"cpu": 60, "memory": "240Gi"}),
    "h100": _hardware("h100", {"gpus": 8, "cpu": 184, "memory": "1840Gi", "resources": {"rdma/ib": 8}})
    | {"settings": {"rdma": _RDMA}, "topology": {"rack": {"label": "example.com/rack", "nodes": 4}}},
    "h100-spot": _hardware("h100-spot", {"gpus": 8, "cpu": 184, "memory": "1840Gi"}, "node.gpu/spot")
    | {"requiresTraits": ["spot-tolerant"]},
    "l40s": _hardware("l40s", {"gpus": 4, "cpu": 60, "memory": "480Gi"}),
}
_TEAMS = ("ads", "audio", "fraud", "maps", "nlp", "recsys", "robotics", "search", "vision")
_ENVIRONMENTS = [["dev", "prod"], ["prod"], ["dev"]]
ENVIRONMENTS = ("dev", "staging", "prod")


@dataclass(frozen=True)
class Tenant:
    name: str
    spec: Json
    components: dict[str, Json]

    def components_in(self, env: str) -> dict[str, Json]:
        """With `perEnv` merged in."""
        merged = {
            name: overlay(spec, spec.get("perEnv", {}).get(env, {}))
            for name, spec in self.components.items()
            if env in spec["env"]
        }
        return {
            name: {key: value for key, value in spec.items() if key not in ("env", "perEnv")}
            for name, spec in merged.items()
        }


def random_tenant(random: Random, index: int, components: int) -> Tenant:
    """Every tenth is in all environments, ends with a service, and may call the next nine's services."""
    name, leads = _name(index), index % 10 == 0
    envs = list(ENVIRONMENTS) if leads else random.choices(_ENVIRONMENTS, (40, 30, 20))[0]
    caller = None if leads else _name(index - index % 10)
    tenant = Tenant(name, {}, {})
    volume, gibibytes = None, 0
    for number in range(components):
        stem = "serve" if leads and number == components - 1 else None
        if not stem and number % 5 == 0 and random.random() < 0.7:
            volume, size = f"data-{number}", random.randrange(50, 4000)
            tenant.components[volume] = {"type": "volume", "env": list(envs), "size": f"{size}Gi"}
            gibibytes += size
            continue
        stem, spec = random_workload(random, Setting(name, envs, volume, caller), stem)
        tenant.components[f"{stem}-{number}"] = spec

    specs = tenant.components.values()
    traits = sorted({trait for spec in specs for trait in traits_of(spec)})
    tenant.spec.update(
        owners=[f"@acme/{name}"],
        groups=[f"{name}-team"],
        costCenter=f"cc-{random.randrange(1000, 9999)}",
        quota={env: _quota(random, tenant.components_in(env)) for env in envs},
        traits=traits,
        types=["manifest"] if any(spec["type"] == "manifest" for spec in specs) else [],
        priorities=["high"] if any(spec.get("priority") == "high" for spec in specs) else [],
        egress=sorted(random.sample(["mlflow", "object-store"], random.randrange(3))),
        storage=f"{gibibytes + random.randrange(1, 1000)}Gi",
        podSecurity="baseline" if "run-as-root" in traits else "restricted",
    )
    return tenant


def _name(index: int) -> str:
    return f"{_TEAMS[index % len(_TEAMS)]}-{index}"


def _quota(random: Random, components: dict[str, Json]) -> Json:
    """The services at their maximum, and beside them the largest run that does not borrow."""
    services: Counter[str] = Counter()
    runs = {"l40s": 0}
    for spec in components.values():
        if hardware := spec.get("hardware"):
            traits, replicas = traits_of(spec), spec.get("replicas", 0)
            need = 0 if "burst" in traits else spec["gpus"] * spec.get("parallel", 1) or spec["cpu"]
            scaled = traits.get("autoscale") or replicas
            most = scaled["max"] if isinstance(scaled, dict) else scaled
            services[hardware] += need * (most + ("canary" in traits))
            runs[hardware] = max(runs.get(hardware, 0), 0 if replicas else need)
    amounts = {name: services[name] + runs[name] + random.randrange(4) for name in sorted(runs)}
    return {
        name: {"cpu": amount, "memory": f"{amount * 4}Gi"} if name == "cpu" else {"gpus": amount}
        for name, amount in amounts.items()
    }
