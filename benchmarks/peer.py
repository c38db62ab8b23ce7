"""Helm and conftest, and whether they did the same work as gpuplane."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.measure import BenchmarkError, Job, Step
from tests.testbed.programs import program

CHART = Path(__file__).with_name("chart")
_KIND = re.compile(rb"^kind: (\w+)$", re.MULTILINE)


def peer_jobs(inputs: Path, out: Path) -> list[Job]:
    """Largest first, so that the cores finish together. A finding of any kind fails its job."""
    jobs: list[Job] = []
    for values in sorted((inputs / "values").iterdir(), key=lambda file: -file.stat().st_size):
        manifests, env = out / values.name, values.name.partition(".")[0]
        helm: list[str | Path] = [program("helm"), "template", env, CHART, "--values", values]
        conftest: list[str | Path] = [program("conftest"), "test", manifests, "--fail-on-warn"]
        conftest += ["--policy", inputs / "policies", "--data", inputs / f"{env}.json", "--output", "json"]
        jobs.append([Step(helm, manifests), Step(conftest, manifests.with_suffix(".json"))])
    return jobs


def manifests_in(out: Path) -> list[Path]:
    """Either side's, without the settings that gpuplane writes for a cluster's administrator."""
    return [file for file in out.rglob("*.yaml") if file.parent.name != "admin"]


def kinds(files: Iterable[Path]) -> Counter[str]:
    return Counter(kind.decode() for file in files for kind in _KIND.findall(file.read_bytes()))


def require_same_work(ours: Counter[str], out: Path) -> None:
    peers = kinds(manifests_in(out))
    if different := {kind: (ours[kind], peers[kind]) for kind in ours | peers if ours[kind] != peers[kind]}:
        raise BenchmarkError(f"gpuplane and the peer wrote different numbers of objects: {different}")
    for file in manifests_in(out):
        if not any(result["successes"] for result in json.loads(file.with_suffix(".json").read_bytes())):
            raise BenchmarkError(f"conftest judged nothing in {file.name}")
