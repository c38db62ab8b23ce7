"""The types that say how many GPU hours were used in a period, and by whom."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import fsum
from typing import Literal, get_args

STEP = timedelta(minutes=1)
"""Each minute is charged by the state at its start."""
HOUR = timedelta(hours=1)

PathKind = Literal["golden", "escapeHatch", "otherTools", "unknown", "unattributed"]
PATHS: Sequence[PathKind] = get_args(PathKind)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """The first moment that is not in it."""

    @property
    def hours(self) -> float:
        return (self.end - self.start) / HOUR

    def split(self, length: timedelta) -> Iterator["Period"]:
        """Yields consecutive periods of this length. The last may be shorter."""
        start = self.start
        while start < self.end:
            yield Period(start, min(start + length, self.end))
            start += length

    @property
    def minutes(self) -> set[datetime]:
        """Returns the start of each minute in the period."""
        return {self.start + index * STEP for index in range((self.end - self.start) // STEP)}


def stretches(minutes: Set[datetime]) -> list[Period]:
    """Returns the fewest periods that cover exactly these minutes."""
    starts = sorted(minute for minute in minutes if minute - STEP not in minutes)
    ends = sorted(minute + STEP for minute in minutes if minute + STEP not in minutes)
    return list(map(Period, starts, ends))


def joined(periods: Iterable[Period]) -> list[Period]:
    """Merges the periods that touch. They must be in order."""
    result: list[Period] = []
    for period in periods:
        start = result.pop().start if result and result[-1].end == period.start else period.start
        result.append(Period(start, period.end))
    return result


@dataclass(frozen=True)
class Gap:
    """A period in which a cluster's Prometheus lacks data."""

    cluster: str
    source: Literal["kube-state-metrics", "dcgm-exporter"]
    """The missing exporter. Without the first, nothing is counted. Without the second, DRA claims are not."""
    period: Period


@dataclass(frozen=True)
class Usage:
    """The GPU hours of one owner on one kind of hardware."""

    names: Mapping[str, str | None]
    """The owner's name in each dimension. Usage without a tenant is unattributed."""
    path: PathKind
    allocated: float
    measured: float
    """The part of the allocated hours for which utilisation is known."""
    busy: float
    price: float | None


class Sum:
    """The total hours and cost of some usage. `busy` is None if none of it was measured."""

    def __init__(self, parts: Sequence[Usage]) -> None:
        self.allocated = fsum(part.allocated for part in parts)
        self.unmeasured = fsum(max(part.allocated - part.measured, 0) for part in parts)
        is_unknown = parts and not any(part.measured for part in parts)
        self.busy = None if is_unknown else fsum(part.busy for part in parts)
        self.unpriced = fsum(part.allocated for part in parts if part.price is None)
        self.known_cost = fsum(part.allocated * part.price for part in parts if part.price is not None)


@dataclass(frozen=True)
class Bill:
    """The usage of some clusters over a period, with the gaps in the data."""

    period: Period
    clusters: Sequence[str]
    usage: Sequence[Usage]
    gaps: Sequence[Gap]

    @property
    def total(self) -> Sum | None:
        """Returns the sum of all usage. It is None if no hours were found but there are gaps, which may hide some."""
        return Sum(self.usage) if self.usage or not self.gaps else None

    def rows(self, by: Sequence[str]) -> list[tuple[dict[str, str | None], Sum]]:
        """Groups the usage by these dimensions. Rows are sorted by name, and those without a name come last."""
        groups: dict[tuple[str | None, ...], list[Usage]] = {}
        for entry in self.usage:
            groups.setdefault(tuple(entry.names[name] for name in by), []).append(entry)
        keys = sorted(groups, key=lambda key: [(name is None, name) for name in key])
        return [(dict(zip(by, key, strict=True)), Sum(groups[key])) for key in keys]

    def hours_on(self, path: PathKind) -> float:
        return Sum([entry for entry in self.usage if entry.path == path]).allocated
