"""What is in a cluster, and how each component is doing."""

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
    """One namespace, as far as the user may read it."""

    objects: list[Json] = field(default_factory=list)
    """Of the catalogue's kinds, with those that controllers made from ours."""
    pods: list[Json] = field(default_factory=list)
    workloads: list[Json] = field(default_factory=list)
    queues: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    """Events."""
    line: Sequence[str] | None = None
    """The waiting Workloads' names, in order. None without the visibility API."""


@dataclass(frozen=True)
class State:
    phase: Phase
    reason: str | None = None
    """A fixed word, for scripts."""
    message: str = ""
    detail: str | None = None
    """The cluster's own words."""
    since: datetime | None = None
    more: str = ""
    """The rest of the message, for which a table has no room."""


@dataclass(frozen=True)
class ComponentStatus:
    tenant: str
    component: str
    name: str
    """Of its objects: a run's has its hash."""
    type: str
    cluster: str
    namespace: str
    expected: bool
    """False for what is still in the cluster, and no longer in git."""
    state: State
    hardware: str | None = None
    gpus: float = 0
    """Held now."""
    wanted: float = 0
    """Held or waited for."""
    gpu_hours: float | None = None
    cost: float | None = None
    waiting: bool = False
    position: int | None = None
    """From 1."""
    behind: Sequence[str] = ()
    preemptions: int = 0
    nodes: Sequence[str] = ()
    commands: Mapping[str, str] = field(default_factory=dict)
    runs: Sequence[Json] = ()
    """Its live objects that run once."""

    @property
    def is_over(self) -> bool:
        """Whether it has ended for good. A run that is only deactivated can be activated again."""
        ended = self.state.phase in ("succeeded", "failed") and self.state.reason != "deactivated"
        return ended and bool(self.runs)


@dataclass(frozen=True)
class QuotaStatus:
    """In GPUs, or in CPUs on hardware without GPUs."""

    hardware: str
    cluster: str
    unit: Literal["gpu", "cpu"]
    guaranteed: float
    used: float
    borrowed: float
    lent: float | None
    """None where it depends on other tenants' use, which the user may not see."""


@dataclass(frozen=True)
class TenantStatus:
    name: str
    quotas: Sequence[QuotaStatus]
    components: Sequence[ComponentStatus]


@dataclass(frozen=True)
class Status:
    env: str
    published: bool
    """False if the working tree said what should be there."""
    time: datetime
    tenants: Sequence[TenantStatus]

    @property
    def components(self) -> list[ComponentStatus]:
        return [each for tenant in self.tenants for each in tenant.components]
