"""GPU hours over a period, and whose they are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import fsum
from typing import Literal

STEP = timedelta(minutes=1)
"""Each minute is charged by the state at its start."""
HOUR = timedelta(hours=1)

Path = Literal["golden", "escapeHatch", "unknown", "unattributed"]
PATHS: Sequence[Path] = ("golden", "escapeHatch", "unknown", "unattributed")


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """The first moment that is not in it."""

    @property
    def hours(self) -> float:
        return (self.end - self.start) / HOUR

    def split(self, length: timedelta) -> Iterator["Period"]:
        start = self.start
        while start < self.end:
            yield Period(start, min(start + length, self.end))
            start += length

    @property
    def minutes(self) -> set[datetime]:
        """The start of each."""
        return {self.start + index * STEP for index in range((self.end - self.start) // STEP)}


def stretches(minutes: Set[datetime]) -> list[Period]:
    """The fewest periods that these minutes make up."""
    starts = sorted(each for each in minutes if each - STEP not in minutes)
    ends = sorted(each + STEP for each in minutes if each + STEP not in minutes)
    return list(map(Period, starts, ends))


def joined(periods: Iterable[Period]) -> list[Period]:
    """They are in order. Those that touch become one."""
    result: list[Period] = []
    for each in periods:
        start = result.pop().start if result and result[-1].end == each.start else each.start
        result.append(Period(start, each.end))
    return result


@dataclass(frozen=True)
class Gap:
    cluster: str
    source: Literal["kube-state-metrics", "dcgm-exporter"]
    """Without the first nothing is counted. Without the second, GPUs that pods claim through DRA are not."""
    period: Period


@dataclass(frozen=True)
class Usage:
    names: Mapping[str, str | None]
    """By dimension. Without a tenant, it is unattributed."""
    path: Path
    allocated: float
    measured: float
    """The allocated hours of which it is known how busy they were."""
    busy: float
    price: float | None


@dataclass(frozen=True)
class Sum:
    parts: Sequence[Usage]

    @property
    def allocated(self) -> float:
        return fsum(each.allocated for each in self.parts)

    @property
    def unmeasured(self) -> float:
        return fsum(max(each.allocated - each.measured, 0) for each in self.parts)

    @property
    def busy(self) -> float | None:
        if self.parts and not any(each.measured for each in self.parts):
            return None
        return fsum(each.busy for each in self.parts)

    @property
    def unpriced(self) -> float:
        return fsum(each.allocated for each in self.parts if each.price is None)

    @property
    def known_cost(self) -> float:
        return fsum(each.allocated * each.price for each in self.parts if each.price is not None)


@dataclass(frozen=True)
class Bill:
    period: Period
    clusters: Sequence[str]
    usage: Sequence[Usage]
    gaps: Sequence[Gap]

    @property
    def total(self) -> Sum | None:
        """None where no hours were found and there are gaps, in which there may have been some."""
        return Sum(self.usage) if self.usage or not self.gaps else None

    def rows(self, by: Sequence[str]) -> list[tuple[dict[str, str | None], Sum]]:
        """Sorted by name, with what has none last."""
        groups: dict[tuple[str | None, ...], list[Usage]] = {}
        for each in self.usage:
            groups.setdefault(tuple(each.names[name] for name in by), []).append(each)
        keys = sorted(groups, key=lambda key: [(name is None, name) for name in key])
        return [(dict(zip(by, key, strict=True)), Sum(groups[key])) for key in keys]

    def hours_on(self, path: Path) -> float:
        return Sum([each for each in self.usage if each.path == path]).allocated
