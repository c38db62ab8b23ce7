"""The Markdown tables: what was measured, and how it stands against the targets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.measure import Cost, typical
from benchmarks.rows import PEER, ROWS, STARTS

Costs = Mapping[str, Cost]
"""By row."""

_MIB = 2**20
_ONE_TENANT = ("check-component", "check-quota", "plan-component", "plan-quota")


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    limit: float
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.measured >= self.limit if self.at_least else self.measured <= self.limit


def cost_table(title: str, samples: Mapping[str, Sequence[Cost]]) -> Iterator[str]:
    """A row without samples has failed."""
    peer = typical(samples[PEER]) if samples.get(PEER) else None
    yield f"### {title}\n"
    yield "| Command | Wall (s) | CPU (s) | Memory (MiB) | Runs |" + (" Peer's wall / this |" if peer else "")
    yield "|---|--:|--:|--:|--:|" + ("--:|" if peer else "")
    for name, costs in samples.items():
        label = STARTS[name][0] if name in STARTS else ROWS[name].label
        if not costs:
            yield f"| {label} | failed |"
            continue
        cost = typical(costs)
        memory = f"{cost.memory / _MIB:,.0f}" if cost.memory else "n/a"
        ratio = f" {peer.wall / cost.wall:.1f} |" if peer else ""
        yield f"| {label} | {cost.wall:.3f} | {cost.cpu:.2f} | {memory} | {len(costs)} |{ratio}"
    yield ""


def target_table(found: Sequence[Target]) -> Iterator[str]:
    yield "### Targets\n\n| What | Target | Measured | Met |\n|---|--:|--:|---|"
    for each in found:
        bound = f"{'≥' if each.at_least else '≤'} {each.limit:,g}"
        yield f"| {each.what} | {bound} | {each.measured:,.2f} | {'yes' if each.met else '**no**'} |"


def targets(starts: Costs, fleets: Mapping[int, Costs]) -> Iterator[Target]:
    """Those whose rows were run. The fleets are the ones of the usual shape, by number of tenants."""
    if {"python", "help"} <= starts.keys():
        yield Target("`--help` / a bare Python start", starts["help"].wall / starts["python"].wall, 5)
    if "example" in starts:
        yield Target("`check` on the example, in seconds", starts["example"].wall, 1.5)
    for size, limit in ((100, 2), (1000, 3)):
        if {PEER, "render"} <= (costs := fleets.get(size, {})).keys():
            ratio = costs[PEER].wall / costs["render"].wall
            yield Target(f"the peer / `render`, at {size:,}", ratio, limit, at_least=True)
    small, large = fleets.get(10, {}), fleets.get(1000, {})
    for name in (name for name in _ONE_TENANT if name in large):
        label, wall = ROWS[name].label, large[name].wall
        if name in small:
            yield Target(f"{label}: at 1,000 / at 10", wall / small[name].wall, 2)
        if PEER in large:
            yield Target(f"the peer / {label}, at 1,000", large[PEER].wall / wall, 20, at_least=True)
    if {"promote-tenant", "render"} <= large.keys():
        ratio = large["promote-tenant"].wall / large["render"].wall
        yield Target("`promote --tenant` / `render`, at 1,000", ratio, 0.2)
    for size, costs in fleets.items():
        yield from _growth(size, costs, fleets.get(size * 10, {}))
    memory = {name: cost.memory / _MIB for name, cost in large.items() if cost.memory}
    yield from _worst("MiB at 1,000", memory, 1024)


def _growth(size: int, small: Costs, large: Costs) -> Iterator[Target]:
    both, sizes = [name for name in small if name in large], f"at {size * 10:,} / at {size:,}"
    yield from _worst(f"time {sizes}", {name: large[name].wall / small[name].wall for name in both}, 11)
    memory = {name: large[name].memory / small[name].memory for name in both if small[name].memory}
    yield from _worst(f"memory {sizes}", memory, 11)


def _worst(what: str, by_row: Mapping[str, float], limit: float) -> Iterator[Target]:
    if ours := [(value, name) for name, value in by_row.items() if name != PEER]:
        value, name = max(ours)
        yield Target(f"{what}, for the worst command: {ROWS[name].label}", value, limit)
