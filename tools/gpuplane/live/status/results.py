"""The types that say what is in a cluster, and how each component is doing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from gpuplane.model.values import Json, dig

Phase = Literal[
    "not-synced",
    "queued",
    "starting",
    "running",
    "preempted",
    "succeeded",
    "failed",
    "cancelled",
    "idle",
    "ready",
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
    help: str = ""
    """What the author can do about it."""
    tells_failure: bool = False
    """Whether the message is already about a container's or a pod's failure."""


@dataclass(frozen=True)
class Cause:
    """Why a container or a pod ended."""

    reason: str
    """A fixed word, for scripts."""
    what: str
    """A sentence without its subject, such as "ran out of memory"."""
    brief: str
    """The same in a few words, such as "out of memory"."""
    detail: str | None = None
    """The cluster's own message."""
    help: str = ""


@dataclass(frozen=True)
class Failure:
    """The last failure of one container, or the end of a pod that its node or the platform caused."""

    cause: Cause
    pod: str
    node: str | None
    container: str | None = None
    role: str = "main"
    """"main", "sidecar" or "init container"."""
    user: int | None = None
    rank: int | None = None
    trial: int | None = None
    values: Mapping[str, str] | None = None
    """Its trial's values, if they are known."""
    order: str = ""
    """How it stands in time to the other ranks' failures."""
    started: datetime | None = None
    ended: datetime | None = None
    exit_code: int | None = None
    signal: str | None = None
    earlier: int = 0
    """How many retries its rank or trial had used before this pod."""
    times: int = 1
    """How often the container has ended in this pod."""
    is_down: bool = True
    """False once the container has been started again."""
    last_words: str | None = None
    log: Literal["current", "previous"] | None = None
    """Which of the container's logs has the failure. None if it never ran."""

    @property
    def message(self) -> str:
        whose = "" if self.rank is None else f"rank {self.rank}"
        whose = whose if self.trial is None else _trial_title(self.trial, self.values)
        part = "" if self.role == "main" else f"the {self.role} {self.container}"
        subject = " of ".join(filter(None, (part, whose))) or "it"
        return ", ".join(filter(None, (f"{subject} {self.cause.what}", self.order)))


@dataclass(frozen=True)
class FailedTrial:
    """A trial that has no retries left."""

    number: int
    values: Mapping[str, str] | None
    failure: Failure | None
    """None if its pods have gone."""

    @property
    def message(self) -> str:
        return self.failure.message if self.failure else f"{_trial_title(self.number, self.values)} failed"


def _trial_title(number: int, values: Mapping[str, str] | None) -> str:
    pairs = (
        f"{name}={text if len(text) <= 40 else '…' + text[-39:]}" for name, text in (values or {}).items()
    )
    return f"trial {number} ({', '.join(pairs)})" if values else f"trial {number}"


@dataclass(frozen=True)
class Trials:
    """How far the trials of a sweep have come."""

    total: int
    running: int
    failed: Sequence[FailedTrial]
    unfinished: Sequence[int]
    """Those that have not succeeded, whether they failed, run or wait."""
    grid: Json | None
    """None if the run's source is no longer known."""

    @property
    def succeeded(self) -> int:
        return self.total - len(self.unfinished)


@dataclass(frozen=True)
class Tries:
    """A run's first try and its retries. An ending that uses no retry is not counted."""

    failed: int
    allowed: int

    @property
    def left(self) -> int:
        """Returns how many tries remain, including one that is under way."""
        return self.allowed - self.failed


@dataclass(frozen=True)
class Eviction:
    """How often Kueue has taken a component's quota back for one reason."""

    reason: str
    """Kueue's own word."""
    count: int
    message: str


@dataclass(frozen=True)
class History:
    """What has gone wrong with a component, as far as the cluster still shows it."""

    failures: Sequence[Failure] = ()
    """The oldest first."""
    cause: Failure | None = None
    """The failure that is to blame."""
    evictions: Sequence[Eviction] = ()
    tries: Tries | None = None
    trials: Trials | None = None
    most_restarts: int | None = None
    """How often the run may start again after endings that use no retry, if that is limited."""

    def like(self, failure: Failure) -> int:
        """Returns how often the same rank has ended for the same reason."""
        key = (failure.rank, failure.container, failure.cause.reason, failure.exit_code)
        return sum(
            f.times for f in self.failures if (f.rank, f.container, f.cause.reason, f.exit_code) == key
        )


@dataclass(frozen=True)
class Track:
    """One version of a service that runs several, such as its canary."""

    name: str
    image: str
    ready: int
    replicas: int
    weight: float | None
    """Its percentage of the requests, where a route divides them."""
    problem: State | None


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
    history: History = History()
    tracks: Sequence[Track] = ()
    submitted_by: str | None = None
    """Who sent it, if it came without a pull request."""
    is_scheduled: bool = False
    """Whether it is one of a schedule's runs, and not a component."""
    objects: Sequence[Json] = ()
    pods: Sequence[Json] = ()
    workloads: Sequence[Json] = ()
    size: float = 0
    """The GPUs that its runs ask for, also once they have ended."""
    pod_count: int = 0
    """How many pods its runs have at once, or 0 if that is not known."""

    @property
    def has_stopped(self) -> bool:
        """Returns whether it is a run that will not go on by itself."""
        return self.state.phase in ("succeeded", "failed", "cancelled") and bool(self.runs)

    @property
    def has_run(self) -> bool:
        """Returns whether Kueue has ever admitted it."""
        seconds = ("status", "accumulatedPastExecutionTimeSeconds")
        return any(
            dig(work, seconds) is not None or dig(work, ("status", "admission")) for work in self.workloads
        )

    @property
    def is_over(self) -> bool:
        """Returns whether it is a run that has ended for good. One that is only deactivated can be activated again."""
        return self.has_stopped and self.state.reason != "deactivated"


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
