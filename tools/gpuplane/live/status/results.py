"""The types that say what is in a cluster, and how each component is doing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from gpuplane.model.values import Json

Phase = Literal[
    "not-synced", "queued", "starting", "running", "preempted", "succeeded", "failed", "idle", "ready"
]


@dataclass
class Live:
    """The live objects of one namespace, as far as the user may read them."""

    objects: list[Json] = field(default_factory=list)
    """The objects of the catalogue's kinds, including those that controllers made from ours."""
    pods: list[Json] = field(default_factory=list)
    workloads: list[Json] = field(default_factory=list)
    queues: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    """The Events of type Warning."""
    waiting_order: Sequence[str] = ()
    """The waiting Workloads' names, in order. It is empty without Kueue's visibility API."""


@dataclass(frozen=True)
class State:
    """A component's phase, and the reason for it."""

    phase: Phase
    reason: str | None = None
    """A fixed word, for scripts."""
    message: str = ""
    detail: str | None = None
    """The cluster's own message."""
    since: datetime | None = None
    more: str = ""
    """The rest of the message, for which a table has no room."""


@dataclass(frozen=True)
class ComponentStatus:
    tenant: str
    component: str
    name: str
    """The name of its objects. A run's name includes its hash."""
    type: str
    cluster: str
    namespace: str
    expected: bool
    """False for what is still in the cluster, and no longer in git."""
    state: State
    hardware: str | None = None
    gpus: float = 0
    """The GPUs that it has reserved now."""
    wanted: float = 0
    """The GPUs that it has reserved or waits for."""
    gpu_hours: float | None = None
    cost: float | None = None
    waiting: bool = False
    position: int | None = None
    """Its place in the queue, counted from 1."""
    behind: Sequence[str] = ()
    preemptions: int = 0
    reclaimable: bool = False
    """Whether a lender could preempt it, or one of its replicas, now."""
    nodes: Sequence[str] = ()
    commands: Mapping[str, str] = field(default_factory=dict)
    runs: Sequence[Json] = ()
    """Its live objects that run once."""

    @property
    def is_over(self) -> bool:
        """Returns whether it is a run that has ended for good. One that is only deactivated can be activated again."""
        ended = self.state.phase in ("succeeded", "failed") and self.state.reason != "deactivated"
        return ended and bool(self.runs)


@dataclass(frozen=True)
class QuotaStatus:
    """A tenant's use of one Hardware, in GPUs, or in CPUs on hardware without GPUs."""

    hardware: str
    cluster: str
    unit: Literal["gpu", "cpu"]
    guaranteed: float
    used: float
    borrowed: float
    lent: float | None
    """None where it depends on other tenants' use, which the user may not see."""


@dataclass(frozen=True)
class UncountedPod:
    """A pod that holds a place on a node, and that no quota counts."""

    name: str
    component: str
    cluster: str
    node: str
    gpus: float
    command: str
    """The command that ends it."""


@dataclass(frozen=True)
class TenantStatus:
    name: str
    quotas: Sequence[QuotaStatus]
    components: Sequence[ComponentStatus]
    uncounted: Sequence[UncountedPod] = ()


@dataclass(frozen=True)
class Status:
    """The status of the selected tenants in one environment, at one time."""

    env: str
    published: bool
    """False if nothing is published, so that the cluster was compared with the working tree."""
    time: datetime
    tenants: Sequence[TenantStatus]

    @property
    def components(self) -> list[ComponentStatus]:
        return [status for tenant in self.tenants for status in tenant.components]
