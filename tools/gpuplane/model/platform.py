"""Describes what the platform team declares: clusters, environments, departments, tenants and waivers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from gpuplane.model.findings import Origin
from gpuplane.model.hardware import Hardware as Hardware
from gpuplane.model.hardware import PodSettings
from gpuplane.model.quantities import Resources
from gpuplane.model.values import Json, with_ancestors

POD_SECURITY_LEVELS = ("restricted", "baseline", "privileged")
"""The strictest first."""


@dataclass(frozen=True)
class Cluster:
    name: str
    origin: Origin
    server: str
    kubernetes: str
    nodes: Mapping[str, int]
    unavailable: Mapping[str, int]
    addons: Mapping[str, Json]
    """The settings of each add-on, by its name."""
    storage_classes: Mapping[str, Json]
    distribution: str
    dns: Json
    kueue: Json | None = None
    settings_from: str | None = None
    context: str | None = None
    moved_from: str | None = None
    """The server from which its services and volumes may move to this one."""
    boot_times: Mapping[str, int] = field(default_factory=dict)
    """By hardware, the seconds for which admitted pods may wait for an autoscaler's new node."""
    pods: PodSettings | None = None
    storage_pods: Mapping[str, PodSettings] = field(default_factory=dict)
    """What the pods that mount a volume need, by the name of its storage class in the sources."""
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    guard_image: str | None = None
    log_store: str | None = None
    """The address of a run's logs in the cluster's log store, with slots such as {namespace}."""

    def runtime_of(self, hardware: Hardware) -> PodSettings | None:
        """Returns the settings that name the RuntimeClass of pods on this hardware, if any do."""
        return next((pods for pods in (hardware.pods, self.pods) if pods and pods.runtime_class), None)

    def takes_over(self, server: str, *, is_run: bool) -> bool:
        """Says whether work that was published to a server may be here. A run would start again elsewhere."""
        return server == self.server or (server == self.moved_from and not is_run)

    @property
    def pods_ready_timeout(self) -> str:
        """Returns how long its Kueue waits for admitted pods to be ready, such as `30m`."""
        return str((self.kueue or {}).get("podsReadyTimeout", "30m"))


@dataclass(frozen=True)
class Environment:
    name: str
    origin: Origin
    clusters: Sequence[Cluster]
    promotes_from: str | None
    needs_approval: bool
    spare: Mapping[str, Resources]
    require_digests: bool
    flavor_names: Mapping[str, str] = field(default_factory=dict)
    """The names of flavors that were replaced, and so no longer have their first name. By hardware."""
    replaced_flavors: frozenset[str] = frozenset()
    """The hardware whose published flavor this build replaces."""

    def flavor(self, hardware: str) -> str:
        """Returns the name of a hardware's ResourceFlavor in this environment."""
        return self.flavor_names.get(hardware) or self.scoped(hardware)

    def cluster_of(self, hardware: str) -> Cluster:
        return next(cluster for cluster in self.clusters if hardware in cluster.nodes)

    def scoped(self, name: str) -> str:
        """Returns the name of this environment's own flavor or priority class.

        Names in the sources have no dot, so two such names never collide.
        """
        return f"{name}.{self.name}"


@dataclass(frozen=True)
class Quota:
    guarantee: Resources
    borrow: Resources | None = None
    """The most that it may borrow. None is no limit."""
    lend: Resources | None = None
    """The most that it lends. None is no limit."""
    default: bool = False


@dataclass(frozen=True)
class Department:
    name: str
    origin: Origin
    parent: str | None
    quota: Mapping[str, Mapping[str, Quota]]
    """By environment, then hardware. Its guarantee is its own spare capacity, beside that of its members."""
    weight: int | None
    """In thousandths."""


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
    department: str | None = None
    weight: int | None = None
    """In thousandths."""
    queueing: str = "BestEffortFIFO"
    open_network: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By environment, "ingress" and "egress" where they are not closed yet."""
    queue_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By environment, the names of its "cluster" and "local" queue, where they do not follow from its own name."""
    submit: Sequence[str] = ()
    """The environments in which its members may create runs without a pull request."""
    submitters: Sequence[str] = ()
    """The service accounts that may do so too, each as NAMESPACE/NAME."""

    def local_queue(self, env: str) -> str:
        return self.queue_names.get(env, {}).get("local", f"{self.name}-queue")

    def cluster_queue(self, env: str) -> str:
        return self.queue_names.get(env, {}).get("cluster", f"{self.name}-{env}")

    def namespace(self, env: str) -> str:
        return self.adopted_namespaces.get(env, f"{self.name}-{env}")

    def clusters(self, env: Environment) -> list[Cluster]:
        """Lists the clusters in which it has a namespace, which are those with hardware in its quota."""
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
    """The last day on which it applies."""
    reason: str = ""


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
    max_grace_period: int
    """The longest that a pod may take to shut down, in seconds."""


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
    """Includes those with errors. None if a file could not be read, so that no name is reported as unknown."""
    departments: Mapping[str, Department] = field(default_factory=dict)
    lenders_known: bool = True
    """False if a Tenant or Department is left out, so that there may be more to borrow than is seen."""
    other_folders: frozenset[str] = frozenset()
    """The folders in tenants/ that have files, but gave no Tenant."""

    @cached_property
    def has_pod_settings(self) -> bool:
        """Says whether any Cluster, Hardware or storage class declares `pods`."""
        in_clusters = any(cluster.pods or cluster.storage_pods for cluster in self.clusters.values())
        return in_clusters or any(hardware.pods for hardware in self.hardware.values())

    def in_order(self, envs: Iterable[str]) -> list[str]:
        """Sorts environments so that each is followed by those that promote from it."""
        return sorted(envs, key=lambda name: self.promotion_chain(name)[::-1])

    def earliest_first(self, envs: Iterable[str]) -> list[str]:
        """Sorts environments by the number of promotions that it takes to reach them."""
        return sorted(envs, key=lambda name: (len(self.promotion_chain(name)), name))

    def last_of(self, envs: Iterable[str]) -> str:
        """Returns the environment that takes the most promotions to reach."""
        return self.earliest_first(envs)[-1]

    def users_of(self, cluster: Cluster) -> list[str]:
        """Lists the environments that use a cluster."""
        return [name for name, env in self.environments.items() if cluster in env.clusters]

    def queue_hardware(self, tenant: Tenant, env: Environment, cluster: Cluster) -> list[Hardware]:
        """Lists the hardware that a tenant's queue has flavors for in one cluster."""
        return [self.hardware[name] for name in tenant.quota.get(env.name, ()) if name in cluster.nodes]

    def promotion_chain(self, env: str) -> list[str]:
        """Lists an environment, the one that it promotes from, and so on back to the one that follows main."""
        previous = {name: other.promotes_from or None for name, other in self.environments.items()}
        return with_ancestors(env, previous.get)
