"""What is timed, and what each command must be seen to have done."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from benchmarks.fleet import REPOSITORY
from benchmarks.measure import BenchmarkError, Cost, Step, measure
from benchmarks.peer import kinds, manifests_in, peer_jobs, require_same_work
from benchmarks.workspace import GPUPLANE, Workspace

PEER = "peer"

# Those that need no fleet, each with its label.
STARTS: dict[str, tuple[str, list[str | Path]]] = {
    "python": ("`python -c pass`", [sys.executable, "-c", "pass"]),
    "help": ("`--help`", [*GPUPLANE, "--help"]),
    "example": ("`check`, the example", [*GPUPLANE, "check", "--repo", REPOSITORY]),
}


@dataclass(frozen=True)
class Row:
    command: str
    """TENANT, COMPONENT and DIR are filled in."""
    remark: str = ""
    state: str = "published"
    tag: str = "base"
    moves: str | None = None
    """The environment whose branch must change."""
    names_tenant: bool = False
    reaches: str | None = None
    """A state that it leaves behind, which then need not be prepared."""

    @property
    def label(self) -> str:
        return f"`{self.command}`" + (f", {self.remark}" if self.remark else "")


ROWS = {
    "render": Row("render --out DIR", state="unpublished"),
    PEER: Row("helm template", "then `conftest test`", state="unpublished"),
    "check": Row("check", state="unpublished"),
    "publish-first": Row("publish dev", "the first", "unpublished", moves="dev", reaches="in-dev"),
    "check-component": Row("check --base base", "a component edit", tag="component-edit"),
    "check-quota": Row("check --base base", "a quota edit", tag="quota-edit"),
    "plan-component": Row("plan --base base", "a component edit", tag="component-edit", names_tenant=True),
    "plan-quota": Row("plan --base base", "a quota edit", tag="quota-edit", names_tenant=True),
    "publish-change": Row("publish dev", "a component edit", tag="component-edit", moves="dev"),
    "promote-tenant": Row("promote prod --tenant TENANT", "", "waiting", "both-edits", moves="prod"),
    "promote-platform": Row("promote prod --platform", "a quota edit", "waiting", "both-edits", moves="prod"),
    "rollback": Row("rollback dev", "", "waiting", "both-edits", moves="dev"),
    "verify": Row("verify prod"),
    "history": Row("history", "", "waiting", "both-edits", names_tenant=True),
    "explain": Row("explain TENANT/COMPONENT", names_tenant=True),
    "set": Row("set TENANT/COMPONENT --tag 10.0"),
    "site": Row("site --out DIR"),
}


@dataclass
class Bench:
    workspace: Workspace
    objects: Counter[str] = field(default_factory=Counter)
    """By kind, once the fleet has been rendered."""

    def run(self, name: str) -> Cost:
        """Once, as a new process, from the row's own state and into an empty folder."""
        if name == PEER and not self.objects:
            self.run("render")
        workspace, row = self.workspace, ROWS[name]
        workspace.restore(row.state, row.tag)
        with TemporaryDirectory(dir=workspace.folder) as folder:
            out = Path(folder)
            if name == PEER:
                cost = measure(peer_jobs(workspace.peer, out))
                require_same_work(self.objects, out)
                return cost
            cost = self._run_ours(row, out)
            if name == "render" and not self.objects:
                self.objects = kinds(manifests_in(out / "written"))
                workspace.prepare_peer(out / "written")
        if row.reaches:
            workspace.save(row.reaches)
        return cost

    def _run_ours(self, row: Row, out: Path) -> Cost:
        workspace = self.workspace
        words = row.command.replace("TENANT", workspace.tenant).replace("COMPONENT", workspace.component)
        arguments = [out / "written" if word == "DIR" else word for word in words.split()]
        step, before = workspace.step(out / "stdout", *arguments), self._tip(row.moves)
        cost = measure([[step]])
        if row.names_tenant and workspace.tenant not in step.stdout.read_text("utf-8"):
            raise BenchmarkError(f"{words} did not mention {workspace.tenant}")
        if row.moves and self._tip(row.moves) == before:
            raise BenchmarkError(f"{words} did not move env/{row.moves}")
        if "--tenant" in arguments:
            changed = workspace.git("diff", "--name-only", before, f"env/{row.moves}")
            require_only_tenant(workspace.tenant, changed.splitlines())
        return cost

    def _tip(self, env: str | None) -> str:
        return self.workspace.git("for-each-ref", "--format=%(objectname)", f"refs/heads/env/{env}")


def run_start(name: str) -> Cost:
    with TemporaryDirectory() as folder:
        return measure([[Step(STARTS[name][1], Path(folder, "stdout"))]])


def require_only_tenant(tenant: str, paths: list[str]) -> None:
    """A promotion of one tenant rewrites some of its files and release.yaml, and nothing else."""
    own = {path for path in paths if tenant in PurePosixPath(path).with_suffix("").parts}
    if not own or set(paths) - own != {"release.yaml"}:
        raise BenchmarkError(f"promoting {tenant} rewrote {paths[:20]}")
