"""Dividing the tenants into the shares that are built side by side."""

from collections.abc import Sequence

from gpuplane.engines.pieces import cores, rounded_to
from gpuplane.model.tree import YAML_ENDINGS, SourceTree, walk

# In tenants. Each share pays for a start of cue and opa, and holds its objects in memory.
_SMALLEST_SHARE = 15
_LARGEST_SHARE = 100
_MOST_ROUNDS = 16
_MANY = 200


def shared_out(tree: SourceTree, tenants: Sequence[str]) -> list[Sequence[str]]:
    """A multiple of the cores where there is enough to do, so that all finish together."""
    if len(tenants) < 2:
        return [tenants]
    if len(tenants) >= _MANY:
        size = max(_LARGEST_SHARE, len(tenants) // (_MOST_ROUNDS * cores()))
        count = rounded_to(cores(), len(tenants), size)
        return [tenants[index::count] for index in range(min(count, len(tenants) // _SMALLEST_SHARE))]
    # Among few tenants, one may have a thousand times the components of the next.
    weights = {name: _weight(tree, name) for name in tenants}
    whole = sum(weights.values())
    count = max(1, min(len(tenants), whole // _SMALLEST_SHARE, rounded_to(cores(), whole, _LARGEST_SHARE)))
    shares: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(tenants, key=lambda name: -weights[name]):
        min(shares, key=lambda share: sum(map(weights.__getitem__, share))).append(name)
    return list(map(sorted, shares))


def _weight(tree: SourceTree, tenant: str) -> int:
    """In ordinary tenants, which have about five components."""
    paths = (
        path
        for path, kind in walk(tree, f"tenants/{tenant}")
        if kind == "file" and path.endswith(YAML_ENDINGS)
    )
    return max(1, sum(tree.read(path).count(b"apiVersion") for path in paths) // 6)
