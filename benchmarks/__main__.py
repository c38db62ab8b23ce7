"""Times each contender on fleets of several sizes, and prints a Markdown table."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.contenders import OURS, PEER, prepare, require_agreement
from benchmarks.fleet import Fleet, generate
from benchmarks.measure import BenchmarkError, Cost, measure
from gpuplane.model.errors import GpuplaneError

_HEADER = """\
| Tenants | Objects | Command | Wall (s) | CPU (s) | Peak memory (MiB) | Peer's wall / this | Peer's CPU / this |
|--:|--:|---|--:|--:|--:|--:|--:|"""


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--tenants", type=positive, nargs="+", default=[10, 100, 1000], metavar="N")
    parser.add_argument("--components", type=positive, default=5, metavar="N", help="of each tenant")
    parser.add_argument("--rounds", type=positive, default=3, metavar="N", help="the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(_HEADER)
    try:
        for tenants in arguments.tenants:
            fleet = generate(tenants, components=arguments.components, seed=arguments.seed)
            print(*_rows(fleet, arguments.rounds), sep="\n", flush=True)
    except (BenchmarkError, GpuplaneError) as error:
        sys.exit(f"error: {error}")


def positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise ArgumentTypeError("must be a whole number above zero")
    return int(text)


def _rows(fleet: Fleet, rounds: int) -> Iterator[str]:
    contenders = (PEER, *OURS)
    costs: dict[str, list[Cost]] = {each.name: [] for each in contenders}
    with TemporaryDirectory(prefix="gpuplane-benchmark-") as folder:
        workspace = prepare(fleet, Path(folder))
        for number in range(rounds):
            outcomes, first = {}, number % len(contenders)
            # Each round starts with another contender, so that none always follows the same one.
            for contender in contenders[first:] + contenders[:first]:
                with TemporaryDirectory(dir=folder) as out:
                    costs[contender.name].append(measure(contender.jobs(workspace, Path(out))))
                    outcomes[contender.name] = contender.outcome(Path(out))
            for contender in OURS:
                require_agreement(contender.name, outcomes[contender.name], outcomes[PEER.name])
    objects, peer = sum((outcomes[PEER.name].kinds or {}).values()), typical(costs[PEER.name])
    for name, cost in ((name, typical(each)) for name, each in costs.items()):
        memory = f"{cost.memory / 2**20:,.0f}" if cost.memory else "n/a"
        yield (
            f"| {len(fleet.tenants):,} | {objects:,} | {name} | {cost.wall:.2f} | {cost.cpu:.2f} | {memory} "
            f"| {peer.wall / cost.wall:.2f} | {peer.cpu / cost.cpu:.2f} |"
        )


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(
        median(cost.wall for cost in costs),
        median(cost.cpu for cost in costs),
        max(cost.memory for cost in costs),
    )


if __name__ == "__main__":
    main()
