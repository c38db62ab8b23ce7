"""Seeded platforms of any size that pass the gate."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from benchmarks.tenants import ENVIRONMENTS, HARDWARE, Tenant, random_tenant
from gpuplane.model.values import Json

REPOSITORY = Path(__file__).resolve().parents[1]
COMPONENTS = 5
SPARE = {"h100": 32, "l40s": 8}
PLATFORM: Json = {
    "repository": "https://git.example.com/acme/gpu-platform.git",
    "owners": ["@acme/platform"],
    "registries": ["ghcr.io/acme", "quay.io/jupyter"],
    "priorities": {"low": 100, "standard": 500, "high": 1000, "serving": 10000},
    "defaultPriority": "standard",
    "egress": {
        "mlflow": {"namespace": "mlops", "ports": [5000]},
        "object-store": {"cidrs": ["192.0.2.0/24"], "ports": [443]},
    },
}
STORAGE_CLASSES = {"shared": {"className": "cephfs", "accessMode": "ReadWriteMany"}}

ADDONS: dict[str, Json] = {
    "gateway-api": {"gateway": "public", "namespace": "gateways", "domain": "models.example.com"},
    "prometheus-operator": {"namespace": "monitoring", "url": "http://prometheus.monitoring:9090"},
    "kuberay": {"namespace": "kuberay-system"},
    "external-secrets": {"store": "vault"},
}
_PLAIN_ADDONS = ("jobset", "keda", "kserve", "kubeflow-trainer", "lws", "mpi-operator", "training-operator")


@dataclass(frozen=True)
class Fleet:
    tenants: list[Tenant]

    def write(self, root: Path) -> None:
        """A whole repository, with this project's catalogue and policies and one file for each component."""
        for folder in ("components", "traits", "policies"):
            shutil.copytree(REPOSITORY / folder, root / folder)
        write_document(root / "platform/platform.yaml", "Platform", "acme", PLATFORM)
        for name, hardware in HARDWARE.items():
            write_document(root / f"platform/{name}.yaml", "Hardware", name, hardware)
        cluster = {
            "server": "https://kubernetes.default.svc",
            "kubernetes": "1.34",
            "nodes": self._nodes(),
            "storageClasses": STORAGE_CLASSES,
            "addons": [*_PLAIN_ADDONS, *({name: settings} for name, settings in ADDONS.items())],
        }
        write_document(root / "platform/cluster.yaml", "Cluster", "onprem", cluster)
        for before, name in zip((None, *ENVIRONMENTS), ENVIRONMENTS, strict=False):
            spec = {"clusters": ["onprem"], "spare": SPARE} | ({"promotesFrom": before} if before else {})
            write_document(root / f"environments/{name}.yaml", "Environment", name, spec)
        for tenant in self.tenants:
            write_document(root / f"tenants/{tenant.name}/tenant.yaml", "Tenant", tenant.name, tenant.spec)
            for name, spec in tenant.components.items():
                write_document(root / f"tenants/{tenant.name}/{name}.yaml", "Component", name, spec)

    def _nodes(self) -> dict[str, int]:
        """Enough to keep every promise."""
        promised = Counter({name: gpus * len(ENVIRONMENTS) for name, gpus in SPARE.items()})
        for tenant in self.tenants:
            for quotas in tenant.spec["quota"].values():
                promised.update({name: each.get("gpus", each.get("cpu")) for name, each in quotas.items()})
        return {
            name: 1 + math.ceil(promised[name] / spec["node"].get("gpus", spec["node"]["cpu"]))
            for name, spec in HARDWARE.items()
        }


def generate(tenants: int, *, components: int = COMPONENTS, seed: int = 0) -> Fleet:
    """Each tenant has a seed of its own, so a larger fleet begins with the tenants of a smaller one."""
    return Fleet([random_tenant(Random(f"{seed}/{index}"), index, components) for index in range(tenants)])


def write_document(path: Path, kind: str, name: str, spec: Json) -> None:
    document = {"apiVersion": "gpuplane.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False), "utf-8")
