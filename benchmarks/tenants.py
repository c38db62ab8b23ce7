"""A random tenant: a mix of components, and the quota and grants that they need."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from gpuplane.model.values import Json, overlay


def _hardware(pool: str, node: Json, *taints: str) -> Json:
    spec: Json = {"node": node, "nodeLabels": {"example.com/pool": pool}}
    if "gpus" in node:
        spec["resource"] = "nvidia.com/gpu"
        spec["taints"] = [{"key": key, "effect": "NoSchedule"} for key in ("nvidia.com/gpu", *taints)]
    return spec


HARDWARE = {
    "cpu": _hardware("cpu", {"cpu": 60, "memory": "240Gi"}),
    "h100": _hardware("h100", {"gpus": 8, "cpu": 184, "memory": "1840Gi"}),
    "h100-spot": _hardware("h100-spot", {"gpus": 8, "cpu": 184, "memory": "1840Gi"}, "node.gpu/spot")
    | {"requiresTraits": ["spot-tolerant"]},
    "l40s": _hardware("l40s", {"gpus": 4, "cpu": 60, "memory": "480Gi"}),
}
_TEAMS = ("ads", "audio", "fraud", "maps", "nlp", "recsys", "robotics", "search", "vision")
_ENVIRONMENTS = [["dev", "prod"], ["prod"], ["dev"], ["dev", "staging", "prod"]]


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
    name = f"{random.choice(_TEAMS)}-{index}"
    envs = random.choices(_ENVIRONMENTS, (40, 30, 20, 10))[0]
    tenant = Tenant(name, {}, {})
    volume, gibibytes = None, 0
    for number in range(components):
        if number % 5 == 0 and random.random() < 0.7:
            volume, size = f"data-{number}", random.randrange(50, 4000)
            tenant.components[volume] = {"type": "volume", "env": list(envs), "size": f"{size}Gi"}
            gibibytes += size
            continue
        stem, make = random.choices(
            [("train", _training), ("serve", _service), ("lab", _notebook)], (55, 30, 15)
        )[0]
        spec = make(random, f"ghcr.io/acme/{name}/{stem}:{random.randrange(9)}.{random.randrange(999)}", envs)
        spec["envVars"] = {"EXPERIMENT": f"exp-{random.getrandbits(32):08x}"}
        if random.random() < 0.4:
            spec["envVars"]["HF_TOKEN"] = {"secret": "huggingface", "key": "token"}
        if volume and random.random() < 0.6:
            spec["volumes"] = {volume: "/data"}
        tenant.components[f"{stem}-{number}"] = spec

    specs = tenant.components.values()
    traits = sorted({trait for spec in specs for trait in spec.get("traits", ())})
    tenant.spec.update(
        owners=[f"@acme/{name}"],
        groups=[f"{name}-team"],
        costCenter=f"cc-{random.randrange(1000, 9999)}",
        quota={env: _quota(random, tenant.components_in(env)) for env in envs},
        traits=traits,
        priorities=["high"] if any(spec.get("priority") == "high" for spec in specs) else [],
        egress=sorted(random.sample(["mlflow", "object-store"], random.randrange(3))),
        storage=f"{gibibytes + random.randrange(1, 1000)}Gi",
        podSecurity="baseline" if "run-as-root" in traits else "restricted",
    )
    return tenant


def _training(random: Random, image: str, envs: list[str]) -> Json:
    shapes: list[Json] = [
        {"hardware": "l40s", "gpus": random.choice((1, 2, 4))},
        {"hardware": "h100", "gpus": random.choice((1, 2, 4, 8))},
        {"hardware": "h100", "gpus": random.choice((16, 24, 32)), "command": ["torchrun", "train.py"]},
        {"hardware": "h100", "gpus": random.choice((8, 16)), "traits": ["burst"]},
        {"hardware": "h100-spot", "gpus": random.choice((4, 8)), "traits": ["spot-tolerant"]},
        {"hardware": "cpu", "gpus": 0, "cpu": (cores := random.randrange(1, 16)), "memory": f"{cores * 4}Gi"},
    ]
    spec: Json = {"type": "training-job", "env": [random.choice(envs)], "image": image}
    spec |= random.choices(shapes, (25, 25, 15, 10, 15, 10))[0]
    spec["args"] = ["--lr", f"{random.uniform(1, 9):.2f}e-5", "--seed", str(random.randrange(10**6))]
    if random.random() < 0.3:
        spec["timeLimit"] = f"{random.randrange(1, 96)}h"
    if random.random() < 0.25:
        spec["priority"] = random.choice(("low", "high"))
    if random.random() < 0.05:
        spec["traits"] = [*spec.get("traits", ()), "run-as-root"]
    return spec


def _service(random: Random, image: str, envs: list[str]) -> Json:
    spec: Json = {"type": "inference-service", "env": list(envs), "image": image}
    spec |= {"hardware": random.choice(("l40s", "h100")), "gpus": random.choice((1, 1, 2))}
    spec |= {"port": random.randrange(8000, 9000), "replicas": 1}
    if random.random() < 0.6:
        spec["healthPath"] = "/health"
    if "prod" in envs:
        replicas = random.choice((2, 3, {"min": 2, "max": random.randrange(3, 9)}))
        spec["perEnv"] = {"prod": {"replicas": replicas}}
    return spec


def _notebook(random: Random, image: str, envs: list[str]) -> Json:
    spec = {"type": "notebook", "env": envs[:1], "image": image, "hardware": "l40s", "gpus": 1}
    return spec | {"idleTimeout": f"{random.randrange(10, 120)}m"}


def _quota(random: Random, components: dict[str, Json]) -> Json:
    """The services at their minimum, and beside them the largest run that does not borrow."""
    services: Counter[str] = Counter()
    runs = {"l40s": 0}
    for spec in components.values():
        if hardware := spec.get("hardware"):
            need = 0 if "burst" in spec.get("traits", ()) else spec["gpus"] or spec["cpu"]
            replicas = spec.get("replicas", 0)
            services[hardware] += need * (replicas["min"] if isinstance(replicas, dict) else replicas)
            runs[hardware] = max(runs.get(hardware, 0), 0 if replicas else need)
    amounts = {name: services[name] + runs[name] + random.randrange(4) for name in sorted(runs)}
    return {
        name: {"cpu": amount, "memory": f"{amount * 4}Gi"} if name == "cpu" else {"gpus": amount}
        for name, amount in amounts.items()
    }
