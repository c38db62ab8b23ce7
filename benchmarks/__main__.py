"""Times gpuplane's commands on seeded fleets, beside Helm and conftest, and prints Markdown tables."""

import re
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.fleet import COMPONENTS, generate
from benchmarks.measure import BenchmarkError, Cost, typical
from benchmarks.report import cost_table, target_table, targets
from benchmarks.rows import PEER, ROWS, STARTS, Bench, run_start
from benchmarks.workspace import GPUPLANE, Workspace
from gpuplane.model.errors import GpuplaneError

Samples = dict[str, list[Cost]]

# Starting Python takes milliseconds, so a steady median needs more runs.
_MORE_STARTS = 7


def main() -> None:
    arguments = _parse()
    try:
        with TemporaryDirectory(prefix="gpuplane-benchmark-") as folder:
            if not _benchmark(arguments, (arguments.keep or Path(folder)).absolute()):
                sys.exit("error: some rows failed")
    except (BenchmarkError, GpuplaneError, OSError) as error:
        sys.exit(f"error: {error}")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError("must be a whole number above zero")
    return int(text)


def _shape(text: str) -> tuple[int, int]:
    tenants, _, components = text.partition("x")
    return positive(tenants), positive(components) if components else COMPONENTS


def _parse() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, names = parser.add_argument, [*STARTS, *ROWS]
    sizes = [(tenants, COMPONENTS) for tenants in (10, 100, 1000)]
    add("--tenants", type=_shape, nargs="+", default=sizes, metavar="N", help="or NxCOMPONENTS, as in 3x2000")
    add("--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    add("--no-peer", action="store_true", help="leave out Helm and conftest")
    add("--rounds", type=positive, default=3, metavar="N", help="the median is shown; default: 3")
    add("--enough", type=float, default=2, metavar="SECONDS", help="repeat no row past this; default: 2")
    add("--seed", type=int, default=0)
    add("--keep", type=Path, metavar="DIR", help="leave each fleet in DIR/TENANTSxCOMPONENTS")
    add("--prepare-only", action="store_true", help="with --keep: time nothing")
    arguments = parser.parse_args()
    if arguments.prepare_only and not arguments.keep:
        parser.error("--prepare-only needs --keep")
    for shape in arguments.tenants if arguments.keep else ():
        if (folder := _folder(arguments.keep, *shape)).exists():
            parser.error(f"{folder} exists: remove it, so that nothing carries over")
    return arguments


def _folder(root: Path, tenants: int, components: int) -> Path:
    return root / f"{tenants}x{components}"


def _benchmark(arguments: Namespace, root: Path) -> bool:
    """Whether every row ran."""
    chosen = (
        set() if arguments.prepare_only else set(arguments.rows) - ({PEER} if arguments.no_peer else set())
    )
    rows = _available([name for name in ROWS if name in chosen])
    # Untimed: it installs cue and opa, and lets Python compile its modules.
    run_start("example")
    names = [name for name in STARTS if name in chosen]
    starts = _sample(run_start, names, arguments.rounds * _MORE_STARTS, arguments.enough)
    if starts:
        print(*cost_table("Without a fleet", starts), sep="\n", flush=True)
    fleets: dict[tuple[int, int], Samples] = {}
    for tenants, components in dict.fromkeys(arguments.tenants) if rows or arguments.keep else ():
        fleet = generate(tenants, components=components, seed=arguments.seed)
        bench = Bench(Workspace(fleet, _folder(root, tenants, components)))
        bench.workspace.create()
        fleets[tenants, components] = samples = _sample(bench.run, rows, arguments.rounds, arguments.enough)
        objects = f", {bench.objects.total():,} objects" if bench.objects else ""
        if samples:
            title = f"{tenants:,} tenants of {components:,} components{objects}"
            print(*cost_table(title, samples), sep="\n", flush=True)
        if arguments.keep:
            bench.workspace.restore("published", "component-edit")
            print(f"kept {bench.workspace.repository}", file=sys.stderr)
    usual = {size: _typical(each) for (size, components), each in fleets.items() if components == COMPONENTS}
    if found := [*targets(_typical(starts), usual)]:
        print(*target_table(found), sep="\n")
    return all(costs for samples in (starts, *fleets.values()) for costs in samples.values())


def _available(names: Sequence[str]) -> list[str]:
    usage = subprocess.run([*GPUPLANE, "--help"], capture_output=True, text=True).stdout
    commands = re.findall(r"^ {4}(\w+)", usage, re.MULTILINE)
    missing = [name for name in names if name != PEER and ROWS[name].command.split()[0] not in commands]
    if missing:
        print(f"left out, because gpuplane has no such command: {', '.join(missing)}", file=sys.stderr)
    return [name for name in names if name not in missing]


def _sample(run: Callable[[str], Cost], names: Sequence[str], rounds: int, enough: float) -> Samples:
    """The rows take turns, so that a busy moment does not fall on one of them. One that fails has no samples."""
    samples: Samples = {name: [] for name in names}
    for number in range(rounds):
        for name, costs in samples.items():
            if number == 0 or (costs and sum(cost.wall for cost in costs) < enough):
                try:
                    costs.append(run(name))
                except BenchmarkError as error:
                    costs.clear()
                    print(f"error: {name}: {error}", file=sys.stderr)
    return samples


def _typical(samples: Mapping[str, Sequence[Cost]]) -> dict[str, Cost]:
    return {name: typical(costs) for name, costs in samples.items() if costs}


if __name__ == "__main__":
    main()
