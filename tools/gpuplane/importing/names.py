"""Kubernetes names as the shorter, dotless names of sources."""

import re
from collections.abc import Container, Iterator
from itertools import count

from gpuplane.importing.objects import Item

SHORT = 30


def source_name(wanted: str, taken: Container[str] = (), limit: int = SHORT) -> str:
    return next(name for name in spellings(wanted, limit) if name not in taken)


def spellings(wanted: str, limit: int = SHORT) -> Iterator[str]:
    """The name, and then the same with 2, 3 and so on."""
    base = re.sub("[^a-z0-9]+", "-", wanted.lower()).strip("-") or "imported"
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    return (base[: limit - len(ending)].rstrip("-") + ending for ending in endings)


def unscoped(item: Item) -> str:
    """Its name, without the environment that gpuplane appends when it renders."""
    return item.name.partition(".")[0] if item.rendered_for else item.name
