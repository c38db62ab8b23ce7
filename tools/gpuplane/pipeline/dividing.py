"""Divides tenants into the batches that are built in parallel."""

from collections.abc import Sequence

from gpuplane.engines.parallel import cores, count_parts
from gpuplane.model.tree import YAML_ENDINGS, SourceTree, walk

# In tenants. Each batch pays for a start of cue and opa, and keeps its objects in memory.
_SMALLEST_BATCH = 15
_LARGEST_BATCH = 100
_MOST_ROUNDS = 16
_MANY = 200


def divide(tree: SourceTree, tenants: Sequence[str]) -> list[Sequence[str]]:
    """Returns batches of about equal work: a multiple of the cores, where there is enough to do."""
    if len(tenants) < 2:
        return [tenants]
    if len(tenants) >= _MANY:
        count = count_parts(len(tenants), max(_LARGEST_BATCH, len(tenants) // (_MOST_ROUNDS * cores())))
        count = min(count, len(tenants) // _SMALLEST_BATCH)
        return [tenants[index::count] for index in range(count)]
    # Among few tenants, one may have a thousand times the components of the next.
    weights = {name: _weight(tree, name) for name in tenants}
    total = sum(weights.values())
    count = max(1, min(len(tenants), total // _SMALLEST_BATCH, count_parts(total, _LARGEST_BATCH)))
    batches: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(tenants, key=lambda name: -weights[name]):
        min(batches, key=lambda batch: sum(map(weights.__getitem__, batch))).append(name)
    return list(map(sorted, batches))


def _weight(tree: SourceTree, tenant: str) -> int:
    """Estimates a tenant's work, in ordinary tenants of about five components. No result depends on it."""
    entries = walk(tree, f"tenants/{tenant}")
    paths = (path for path, kind in entries if kind == "file" and path.endswith(YAML_ENDINGS))
    return max(1, sum(tree.read(path).count(b"apiVersion") for path in paths) // 6)
