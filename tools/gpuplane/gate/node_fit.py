"""Decides whether pods of different sizes could all be on some equal nodes at once."""

from collections import Counter
from collections.abc import Iterator, Mapping

Shape = tuple[int, ...]
"""An amount of each resource, in an order that the caller chooses."""
_Nodes = frozenset[tuple[Shape, int]]
"""What is free on the nodes, each with the number of nodes that have so much free."""

_MOST_STEPS = 2000


def could_fit(pods: Mapping[Shape, int], node: Shape, nodes: int) -> bool:
    """Says whether some arrangement has room for so many pods of each shape. Each must fit one node by itself.

    This is bin packing, so the search is cut short, and the answer is then yes. A no is always right.
    """
    if sum(pods.values()) <= nodes:
        return True
    for index, capacity in enumerate(node):
        sizes = Counter[int]()
        for shape, count in pods.items():
            sizes[shape[index]] += count
        if _is_too_much(sizes, capacity, nodes):
            return False
    return len(pods) == 1 or sum(pods.values()) > _MOST_STEPS or _search(pods, node, nodes)


def _is_too_much(sizes: Mapping[int, int], capacity: int, nodes: int) -> bool:
    """Proves, if counting can, that there is too little of one resource."""
    for unit in sorted(filter(None, sizes), reverse=True)[:32]:
        # A node has a whole number of places for pods of this size, and a larger pod takes some of them.
        if sum(size // unit * count for size, count in sizes.items()) > capacity // unit * nodes:
            return True
        # Among pods of this size and more, one that leaves less than that free takes its whole node.
        taken = (
            (capacity if size + unit > capacity else size) * count
            for size, count in sizes.items()
            if size >= unit
        )
        if sum(taken) > capacity * nodes:
            return True
    return False


def _search(pods: Mapping[Shape, int], node: Shape, nodes: int) -> bool:
    """Tries the arrangements depth first, with the largest pods first. Nodes with the same room count as one."""

    def share(shape: Shape) -> float:
        return max(amount / capacity for amount, capacity in zip(shape, node, strict=True) if capacity)

    order = [shape for shape in sorted(sorted(pods), key=share, reverse=True) for _ in range(pods[shape])]
    stack = [_placements(order[0], frozenset({(node, nodes)}))]
    seen: set[tuple[int, _Nodes]] = set()
    while stack and len(seen) < _MOST_STEPS:
        if (state := next(stack[-1], None)) is None:
            stack.pop()
        elif len(stack) == len(order):
            return True
        elif (len(stack), state) not in seen:
            seen.add((len(stack), state))
            stack.append(_placements(order[len(stack)], state))
    return bool(stack)


def _placements(pod: Shape, nodes: _Nodes) -> Iterator[_Nodes]:
    """Yields the nodes as they are after each way to add a pod, starting with the fullest node."""
    for free, _ in sorted(nodes):
        rest = tuple(has - takes for has, takes in zip(free, pod, strict=True))
        if min(rest) >= 0:
            after = Counter(dict(nodes))
            after[free] -= 1
            after[rest] += 1
            yield frozenset((+after).items())
