"""Random components of every type, launcher and trait. Most are plain, as they are on a real platform."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from gpuplane.model.values import Json


@dataclass(frozen=True)
class Setting:
    """What a component may refer to."""

    tenant: str
    envs: list[str]
    volume: str | None
    caller: str | None
    """Another tenant, which has a namespace in every environment."""


def random_workload(random: Random, setting: Setting, stem: str | None = None) -> tuple[str, Json]:
    """The stem of its name, and its spec."""
    stem = stem or random.choices([*_MIX], [weight for weight, _ in _MIX.values()])[0]
    image = f"ghcr.io/acme/{setting.tenant}/{stem}:{random.randrange(9)}.{random.randrange(999)}"
    spec: Json = {"env": [random.choice(setting.envs)], "image": image}
    spec |= _MIX[stem][1](random, setting, image)
    if spec["type"] == "manifest":
        del spec["image"]
        return stem, spec
    spec["envVars"] = {"EXPERIMENT": f"exp-{random.getrandbits(32):08x}"}
    if spec["type"] == "llm-service":
        spec["envVars"]["HF_ENDPOINT"] = "http://hub-mirror"
    if random.random() < 0.4:
        spec["envVars"]["HF_TOKEN"] = {"secret": "huggingface", "key": "token"}
    if random.random() < 0.04:
        _add(spec, {"external-secret": {"keys": {"WANDB_API_KEY": "wandb"}}})
    if setting.volume and spec["type"] == "training-job" and random.random() < 0.15:
        _add(spec, {"checkpoint": {"volume": setting.volume}})
    elif setting.volume and random.random() < 0.6:
        spec["volumes"] = {setting.volume: "/data"}
    return stem, spec


def traits_of(spec: Json) -> dict[str, Json]:
    """Each trait's parameters, by its name."""
    listed: list[Json] = [{each: {}} if isinstance(each, str) else each for each in spec.get("traits", ())]
    return {name: parameters for each in listed for name, parameters in each.items()}


def _add(spec: Json, *traits: str | Json) -> None:
    spec["traits"] = [*spec.get("traits", ()), *traits]


def _training(random: Random, setting: Setting, image: str) -> Json:
    shapes: list[Json] = [
        {"hardware": "l40s", "gpus": random.choice((1, 2, 4))},
        {"hardware": "h100", "gpus": random.choice((1, 2, 4, 8))},
        {"hardware": "h100", "gpus": random.choice((8, 16)), "traits": ["burst"]},
        {"hardware": "h100-spot", "gpus": random.choice((4, 8)), "traits": ["spot-tolerant"]},
        {"hardware": "cpu", "gpus": 0, "cpu": (cores := random.randrange(1, 16)), "memory": f"{cores * 4}Gi"},
    ]
    spec: Json = {"type": "training-job"} | random.choices(shapes, (30, 30, 10, 18, 12))[0]
    spec["args"] = ["--lr", f"{random.uniform(1, 9):.2f}e-5", "--seed", str(random.randrange(10**6))]
    if random.random() < 0.3:
        spec["timeLimit"] = f"{random.randrange(1, 96)}h"
    if random.random() < 0.25:
        spec["priority"] = random.choice(("low", "high"))
    if random.random() < 0.05:
        _add(spec, "run-as-root")
    return spec


def _gang(random: Random, setting: Setting, image: str) -> Json:
    spec: Json = {"type": "training-job", "hardware": "h100", "gpus": random.choice((16, 24, 32))}
    launcher = random.choice(("job", "job", "job", "jobset", "trainjob", "pytorchjob", "mpijob"))
    spec["command"] = ["mpirun", "python", "train.py"] if launcher == "mpijob" else ["torchrun", "train.py"]
    if launcher != "job":
        spec["launcher"] = launcher
    if random.random() < 0.3:
        _add(spec, "rdma")
    if random.random() < 0.25:
        _add(spec, {"topology": {"within": "rack"}})
    return spec


def _sweep(random: Random, setting: Setting, image: str) -> Json:
    grid = {"LR": ["1e-5", "3e-5", "1e-4"], "SEED": [str(random.randrange(10**6)) for _ in range(4)]}
    spec: Json = {"type": "sweep", "hardware": "l40s", "gpus": 1, "parallel": random.randrange(1, 5)}
    return spec | {"grid": grid, "command": ["python", "train.py", "--lr=$(LR)", "--seed=$(SEED)"]}


def _scheduled(random: Random, setting: Setting, image: str) -> Json:
    spec: Json = {"type": "scheduled-job", "hardware": "l40s", "gpus": 1, "timeLimit": "4h"}
    return spec | {"schedule": f"{random.randrange(60)} {random.randrange(24)} * * *"}


def _ray(random: Random, setting: Setting, image: str) -> Json:
    gpus = random.choice((8, 16))
    return {"type": "ray-job", "hardware": "h100", "gpus": gpus, "command": ["python", "tune.py"]}


def _manifest(random: Random, setting: Setting, image: str) -> Json:
    limits = {"memory": "16Gi", "nvidia.com/gpu": 1}
    resources = {"requests": {"cpu": 4, "memory": "16Gi"}, "limits": limits}
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image, "resources": resources}]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "solve"}}
    spec: Json = {"type": "manifest", "lifecycle": "run", "hardware": "l40s", "gpus": 1}
    spec["reason"] = "The vendor supports this Job only as it ships."
    return spec | {"objects": [job | {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}]}


def _notebook(random: Random, setting: Setting, image: str) -> Json:
    spec: Json = {"type": "notebook", "env": setting.envs[:1], "hardware": "l40s", "gpus": 1}
    return spec | {"idleTimeout": f"{random.randrange(10, 120)}m"}


def _served(random: Random, setting: Setting, type_: str) -> Json:
    spec: Json = {"type": type_, "env": list(setting.envs), "port": random.randrange(8000, 9000)}
    spec |= {"hardware": random.choice(("l40s", "h100")), "gpus": random.choice((1, 1, 2)), "replicas": 1}
    if random.random() < 0.15:
        _add(spec, "expose")
    if random.random() < 0.15:
        _add(spec, "metrics")
    if setting.caller and random.random() < 0.08:
        _add(spec, {"allow-from": {"tenants": [setting.caller]}})
    return spec


def _service(random: Random, setting: Setting, image: str) -> Json:
    spec = _served(random, setting, "inference-service")
    if random.random() < 0.6:
        spec["healthPath"] = "/health"
    if random.random() < 0.08:
        _add(spec, {"canary": {"image": f"{image}-rc1"}})
    if random.random() < 0.1:
        _add(spec, {"autoscale": {"min": 1, "max": random.randrange(2, 9), "gpuUse": 80}})
    elif "prod" in setting.envs:
        replicas = random.choice((2, 3, {"min": 2, "max": random.randrange(3, 9)}))
        spec["perEnv"] = {"prod": {"replicas": replicas}}
    return spec


def _llm(random: Random, setting: Setting, image: str) -> Json:
    spec = _served(random, setting, "llm-service")
    gpus = random.choice((1, 2, 4, 16))
    return spec | {"model": f"acme/chat-{gpus * 16}b", "hardware": "h100", "gpus": gpus}


def _kserve(random: Random, setting: Setting, image: str) -> Json:
    return _served(random, setting, "kserve-model")


_MIX: dict[str, tuple[int, Callable[[Random, Setting, str], Json]]] = {
    "train": (39, _training),
    "serve": (22, _service),
    "lab": (13, _notebook),
    "gang": (10, _gang),
    "llm": (4, _llm),
    "sweep": (4, _sweep),
    "nightly": (3, _scheduled),
    "ray": (2, _ray),
    "model": (2, _kserve),
    "vendor": (1, _manifest),
}
