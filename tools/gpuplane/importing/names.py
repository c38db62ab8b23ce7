"""Turns Kubernetes names into names for sources, which are shorter and have no dots."""

import re
from collections.abc import Container, Iterator
from itertools import count

from gpuplane.importing.objects import Item

_SHORT_NAME_LIMIT = 30


def source_name(wanted: str, taken: Container[str] = (), limit: int = _SHORT_NAME_LIMIT) -> str:
    """Returns the valid name that is closest to `wanted` and is not taken."""
    return next(name for name in name_candidates(wanted, limit) if name not in taken)


def name_candidates(wanted: str, limit: int = _SHORT_NAME_LIMIT) -> Iterator[str]:
    """Yields `wanted` as a valid name, and then the same with -2, -3 and so on."""
    base = re.sub("[^a-z0-9]+", "-", wanted.lower()).strip("-") or "imported"
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    return (base[: limit - len(ending)].rstrip("-") + ending for ending in endings)


def unscoped(item: Item) -> str:
    """Returns an object's name without the environment that gpuplane appends when it renders."""
    return item.name.partition(".")[0] if item.rendered_for else item.name
