"""Times `drift` beside `kubectl diff`, and `status`, against a real API server. Prints a Markdown table."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import positive, typical
from benchmarks.fleet import ENVIRONMENTS, generate
from benchmarks.measure import BenchmarkError, Cost, Step, measure
from gpuplane.cluster.client import MANAGER
from gpuplane.http_client import PARALLEL
from gpuplane.model.errors import GpuplaneError
from tests.support.git import GitRepo
from tests.support.repo import Repo, objects_in
from tests.testbed.client import ref
from tests.testbed.control_plane import control_plane
from tests.testbed.programs import program
from tests.testbed.upstream import all_crds

_ENV = ENVIRONMENTS[0]
_DRIFT = "`gpuplane drift`"
_PEER = "`kubectl diff`"
_TUNED = f"`kubectl diff --server-side --concurrency={PARALLEL}`"
_HEADER = """\
| Tenants | Objects | Command | Wall (s) | Client's CPU (s) | Wall / drift's |
|--:|--:|---|--:|--:|--:|"""


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.live", description=__doc__)
    parser.add_argument("--tenants", type=positive, nargs="+", default=[10, 200], metavar="N")
    parser.add_argument("--rounds", type=positive, default=3, metavar="N", help="the median is shown")
    parser.add_argument(
        "--tuned-only", action="store_true", help="skip plain kubectl diff, which takes minutes"
    )
    arguments = parser.parse_args()
    print(_HEADER)
    try:
        for tenants in arguments.tenants:
            with TemporaryDirectory(prefix="gpuplane-benchmark-") as folder:
                print(
                    *_rows(tenants, arguments.rounds, arguments.tuned_only, Path(folder)),
                    sep="\n",
                    flush=True,
                )
    except (BenchmarkError, GpuplaneError) as error:
        sys.exit(f"error: {error}")


def _rows(tenants: int, rounds: int, tuned_only: bool, folder: Path) -> Iterator[str]:
    generate(tenants).write(folder / "repo")
    repo = GitRepo.of(Repo(folder / "repo"))
    repo.report("publish", _ENV, "--push")
    objects = _export(repo, folder / "manifests")
    with control_plane(folder / "plane", all_crds()) as plane:
        plane.client.apply(ref("v1", "Namespace", "monitoring"))
        reach = ["--kubeconfig", plane.kubeconfig]
        ours = ["--repo", repo.root, "--env", _ENV, *reach]
        gpuplane = [sys.executable, "-m", "gpuplane"]
        peer = [
            program("kubectl"),
            "diff",
            *reach,
            f"--cache-dir={folder / 'cache'}",
            "-Rf",
            folder / "manifests",
        ]
        # As quick as kubectl can be made: on the server, and with as many requests at once as gpuplane makes.
        tuning = ["--server-side", f"--field-manager={MANAGER}", f"--concurrency={PARALLEL}"]
        # drift must find nothing. kubectl reads each object twice, and reports what a controller changes between.
        steps = {
            _PEER: Step(peer, folder / "diff", exits=(0, 1)),
            _TUNED: Step([*peer, *tuning], folder / "diff", exits=(0, 1)),
            _DRIFT: Step([*gpuplane, "drift", *ours, "--format", "json"], folder / "drift"),
            "`gpuplane status`": Step([*gpuplane, "status", *ours], folder / "status"),
        }
        if tuned_only:
            del steps[_PEER]
        measure([[Step([*gpuplane, "apply", *ours, "--yes"], folder / "applied")]])
        # Untimed: it fills the caches of kubectl and the server, and lets the controllers finish making pods.
        measure([list(steps.values())])
        costs: dict[str, list[Cost]] = {name: [] for name in steps}
        for number in range(rounds):
            first = number % len(steps)
            for name in [*steps][first:] + [*steps][:first]:
                costs[name].append(measure([[steps[name]]]))
    if found := (folder / "diff").read_text("utf-8").splitlines():
        print("kubectl diff reported:", *found[:30], sep="\n", file=sys.stderr)
    if (compared := json.loads((folder / "drift").read_bytes())["clusters"][0]["objects"]) != objects:
        raise BenchmarkError(f"drift compared {compared} objects, and kubectl {objects}")
    for name, cost in ((name, typical(each)) for name, each in costs.items()):
        ratio = f"{cost.wall / typical(costs[_DRIFT]).wall:.2f}"
        yield f"| {tenants:,} | {objects:,} | {name} | {cost.wall:.2f} | {cost.cpu:.2f} | {ratio} |"


def _export(repo: GitRepo, folder: Path) -> int:
    """Writes the published files that are synced to the cluster, and counts their objects."""
    files = {
        path: content
        for path, content in repo.files_at(f"env/{_ENV}").items()
        if path.startswith("clusters/") and path.endswith(".yaml") and "/admin/" not in path
    }
    for path, content in files.items():
        Repo(folder).write(path, content)
    return sum(len(objects_in(content)) for content in files.values())


if __name__ == "__main__":
    main()
