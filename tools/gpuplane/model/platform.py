"""What the platform team declares: hardware, clusters, environments, tenants and waivers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from gpuplane.model.findings import Origin
from gpuplane.model.quantities import MEBIBYTE, UNIT, Resources, is_bytes, readable
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Hardware:
    name: str
    origin: Origin
    resource: str | None
    node: Resources
    """What pods can have of one node, GPUs first."""
    node_labels: Mapping[str, str]
    taints: Sequence[Json]
    requires_traits: Sequence[str]
    price_per_hour: float | None
    settings: Json = field(default_factory=dict)

    @property
    def gpus(self) -> int:
        return self.node[self.resource] // UNIT if self.resource else 0

    @property
    def tolerations(self) -> list[Json]:
        return [{**taint, "operator": "Equal" if "value" in taint else "Exists"} for taint in self.taints]

    def share(self, amount: int) -> Resources:
        """What comes with so many thousandths of a GPU, or of a CPU on hardware without GPUs."""
        whole = self.node[self.resource or "cpu"]
        grains = {name: MEBIBYTE if is_bytes(name) else 1 if name == "cpu" else UNIT for name in self.node}
        return {name: self.node[name] * amount // whole // grain * grain for name, grain in grains.items()}

    def amount(self, resource: str, amount: int) -> str:
        """For messages: "16 h100 GPUs", "64Gi of memory"."""
        number = readable(resource, amount)
        plural = "" if amount == UNIT else "s"
        if resource == self.resource:
            return f"{number} {self.name} GPU{plural}"
        return f"{number} CPU{plural}" if resource == "cpu" else f"{number} of {resource}"


@dataclass(frozen=True)
class Cluster:
    name: str
    origin: Origin
    server: str
    kubernetes: str
    nodes: Mapping[str, int]
    unavailable: Mapping[str, int]
    addons: Mapping[str, Json]
    """With their settings."""
    storage_classes: Mapping[str, Json]
    distribution: str
    dns: Json
    context: str | None = None


@dataclass(frozen=True)
class Environment:
    name: str
    origin: Origin
    clusters: Sequence[Cluster]
    promotes_from: str | None
    needs_approval: bool
    spare: Mapping[str, Resources]
    require_digests: bool

    def cluster_of(self, hardware: str) -> Cluster:
        return next(cluster for cluster in self.clusters if hardware in cluster.nodes)

    def scoped(self, name: str) -> str:
        """The name of this environment's own flavor or priority class. Names hold no dot, so none collide."""
        return f"{name}.{self.name}"


@dataclass(frozen=True)
class Quota:
    guarantee: Resources
    borrow: Resources | None
    lend: Resources | None
    default: bool


@dataclass(frozen=True)
class Tenant:
    name: str
    origin: Origin
    owners: Sequence[str]
    groups: Sequence[str]
    cost_center: str
    quota: Mapping[str, Mapping[str, Quota]]
    """By environment, then hardware."""
    traits: Sequence[str]
    priorities: Sequence[str]
    egress: Sequence[str]
    storage: int
    adopted_namespaces: Mapping[str, str]
    pod_security: str
    image_pull_secrets: Sequence[str]
    service_account_annotations: Mapping[str, Mapping[str, str]]
    held: bool
    types: Sequence[str] = ()

    @property
    def local_queue(self) -> str:
        return f"{self.name}-queue"

    def cluster_queue(self, env: str) -> str:
        return f"{self.name}-{env}"

    def namespace(self, env: str) -> str:
        return self.adopted_namespaces.get(env, f"{self.name}-{env}")

    def clusters(self, env: Environment) -> list[Cluster]:
        """It has a namespace wherever it lists hardware."""
        listed = self.quota.get(env.name, {})
        return [cluster for cluster in env.clusters if any(name in cluster.nodes for name in listed)]


@dataclass(frozen=True)
class Waiver:
    name: str
    origin: Origin
    rule: str
    tenant: str
    component: str | None
    expires: date
    """The last day on which it holds."""


@dataclass(frozen=True)
class Settings:
    """The Platform document."""

    name: str
    origin: Origin
    repository: str
    owners: Sequence[str]
    registries: Sequence[str]
    priorities: Mapping[str, int]
    default_priority: str
    egress: Mapping[str, Json]
    argocd_namespace: str
    argocd_settings_from: str | None


@dataclass(frozen=True)
class Platform:
    """Everything that the platform team declares. Documents with errors are left out."""

    settings: Settings | None
    hardware: Mapping[str, Hardware]
    clusters: Mapping[str, Cluster]
    environments: Mapping[str, Environment]
    tenants: Mapping[str, Tenant]
    waivers: Sequence[Waiver]
    environment_names: Sequence[str] | None
    """Those with errors too. None if a file could not be read, so that no name can be called unknown."""

    def line_to(self, env: str) -> list[str]:
        """An environment, the one that it promotes from, and so on back to the main branch."""
        line = [env]
        while (
            (each := self.environments.get(line[-1]))
            and each.promotes_from
            and each.promotes_from not in line
        ):
            line.append(each.promotes_from)
        return line
