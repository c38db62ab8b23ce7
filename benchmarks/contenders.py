"""What is timed. Each contender is a row of the table: its jobs, and how to read what they did."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.fleet import Fleet
from benchmarks.measure import BenchmarkError, Job, Step, measure
from benchmarks.values import write_values
from tests.testbed.programs import program

CHART = Path(__file__).with_name("chart")
_KIND = re.compile(rb"^kind: (\w+)$", re.MULTILINE)
_PASSED_OR_REFUSED = (0, 1)


@dataclass(frozen=True)
class Workspace:
    """One fleet on disk, in the form that each side reads."""

    repository: Path
    values: Path
    policy_data: Path
    """Holds ENV/policy-data.json, which the peer is given for nothing."""


@dataclass(frozen=True)
class Outcome:
    verdicts: frozenset[tuple[str, str]]
    """The rule and message of each finding."""
    kinds: Counter[str] | None
    """The objects written, by kind. None for a command that writes none."""


@dataclass(frozen=True)
class Contender:
    name: str
    jobs: Callable[[Workspace, Path], Sequence[Job]]
    """Given an empty folder for its output."""
    outcome: Callable[[Path], Outcome]


def prepare(fleet: Fleet, folder: Path) -> Workspace:
    """Untimed. It also installs whichever of cue and opa is missing."""
    workspace = Workspace(folder / "repository", folder / "values", folder / "rendered")
    fleet.write(workspace.repository)
    write_values(fleet, workspace.values)
    measure(RENDER.jobs(workspace, folder))
    if verdicts := RENDER.outcome(folder).verdicts:
        raise BenchmarkError(f"the fleet does not pass the gate: {min(verdicts)}")
    return workspace


def require_agreement(name: str, ours: Outcome, peers: Outcome) -> None:
    if different := ours.verdicts ^ peers.verdicts:
        raise BenchmarkError(f"{name} and the peer differ in {len(different)} verdicts: {min(different)}")
    if ours.kinds is not None and ours.kinds != peers.kinds:
        raise BenchmarkError(f"{name} wrote {ours.kinds}, and the peer {peers.kinds}")


def _gpuplane(command: str, workspace: Workspace, out: Path) -> list[Job]:
    arguments: list[str | Path] = [command, "--repo", workspace.repository, "--format", "json"]
    arguments += ["--out", out / "rendered"] if command == "render" else []
    return [[Step([sys.executable, "-m", "gpuplane", *arguments], out / "findings.json", _PASSED_OR_REFUSED)]]


def _gpuplane_outcome(out: Path, *, writes: bool) -> Outcome:
    findings = json.loads((out / "findings.json").read_bytes())["findings"]
    verdicts = frozenset((finding["rule"], finding["message"]) for finding in findings)
    return Outcome(verdicts, _kinds(out.rglob("*.yaml")) if writes else None)


def _peer(workspace: Workspace, out: Path) -> list[Job]:
    """Largest first, so that the cores finish together."""
    jobs: list[Job] = []
    for values in sorted(workspace.values.iterdir(), key=lambda file: -file.stat().st_size):
        manifests, env = out / values.name, values.name.partition(".")[0]
        helm: list[str | Path] = [program("helm"), "template", env, CHART, "--values", values]
        conftest: list[str | Path] = [program("conftest"), "test", manifests, "--output", "json"]
        conftest += ["--policy", workspace.repository / "policies"]
        conftest += ["--data", workspace.policy_data / env / "policy-data.json"]
        jobs.append(
            [Step(helm, manifests), Step(conftest, manifests.with_suffix(".json"), _PASSED_OR_REFUSED)]
        )
    return jobs


def _peer_outcome(out: Path) -> Outcome:
    results = []
    for file in out.glob("*.json"):
        if not (text := file.read_bytes()):
            raise BenchmarkError(f"conftest gave no verdicts on {file.stem}")
        results += json.loads(text)
    found = (each for result in results for key in ("failures", "warnings") for each in result.get(key, ()))
    verdicts = frozenset((each["metadata"].get("rule", ""), each["msg"]) for each in found)
    return Outcome(verdicts, _kinds(out.glob("*.yaml")))


def _kinds(files: Iterable[Path]) -> Counter[str]:
    return Counter(kind.decode() for file in files for kind in _KIND.findall(file.read_bytes()))


PEER = Contender("`helm template` + `conftest test`", _peer, _peer_outcome)
CHECK = Contender("`gpuplane check`", partial(_gpuplane, "check"), partial(_gpuplane_outcome, writes=False))
RENDER = Contender("`gpuplane render`", partial(_gpuplane, "render"), partial(_gpuplane_outcome, writes=True))
OURS = (CHECK, RENDER)
