"""The types that describe a tenant's pods, what surrounds them in a cluster, and what is in their way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpuplane.model.findings import Origin
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import Resources
from gpuplane.model.values import Json


@dataclass(frozen=True, eq=False)
class Sample:
    """A rendered object that runs pods."""

    title: str
    """What messages call it: its component's name, or what it is an example of."""
    origin: Origin
    workload: Workload
    hardware: Hardware
    most: Resources
    """The most of that hardware that Kueue can give its tenant."""
    is_example: bool = False
    """Whether it stands for work that nobody has written yet."""


@dataclass
class TenantPods:
    """What one tenant would run in one cluster."""

    tenant: Tenant
    namespace: Json
    """As rendered."""
    most: Resources
    """The most that Kueue can give it, of all hardware together."""
    samples: list[Sample] = field(default_factory=list)
    """Its components, and then examples from the smallest to the largest."""
    unrendered: list[str] = field(default_factory=list)
    """The names of the components that have errors, so that their pods are not known."""


@dataclass(frozen=True)
class Surroundings:
    """What is known of a namespace and its cluster."""

    namespace: Json
    limit_ranges: Sequence[Json] = ()
    quotas: Sequence[Json] = ()
    nodes: Sequence[Json] = ()
    outside_quota: tuple[str, ...] = ()
    """The prefixes of the resources that Kueue admits although a queue does not cover them."""


@dataclass(frozen=True)
class Obstacle:
    """One way in which something refuses or changes pods."""

    cause: str
    """Such as "LimitRange nlp/defaults"."""
    problem: str
    """A few words that are the same for all pods that have this problem, whatever their numbers."""
    effect: str
    """A sentence that follows the cause."""
    help: str
    sample: Sample | None = None
    blocks: bool = True
    """False if the pods run all the same."""
