"""A fleet on disk: a git repository that can be put back into known states, and the peer's inputs."""

import shutil
import sys
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from benchmarks.fleet import Fleet, write_document
from benchmarks.measure import Step, measure
from benchmarks.values import write_values
from tests.support.git import git

GPUPLANE = (sys.executable, "-m", "gpuplane")

# Each state of the environment branches: the state before it, the tag that main is at, and what is run.
STATES: dict[str, tuple[str, str, list[tuple[str, str]]]] = {
    "in-dev": ("unpublished", "base", [("publish", "dev")]),
    "published": ("in-dev", "base", [("promote", "staging"), ("promote", "prod")]),
    "waiting": ("published", "both-edits", [("publish", "dev"), ("promote", "staging")]),
}


@dataclass(frozen=True)
class Workspace:
    fleet: Fleet
    folder: Path

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    @property
    def peer(self) -> Path:
        """Holds values/, policies/ without their tests, and ENV.json with each environment's policy data."""
        return self.folder / "peer"

    @property
    def tenant(self) -> str:
        """The one that changes. It is the same at every size, and is in every environment."""
        return self.fleet.tenants[0].name

    @property
    def component(self) -> str:
        """That tenant's service."""
        return [*self.fleet.tenants[0].components][-1]

    def create(self) -> None:
        self.fleet.write(self.repository)
        self.git("init", "--quiet", "--template=", "--initial-branch=main")
        settings = {"user.name": "Benchmark", "user.email": "benchmark@example.com", "gc.auto": "0"}
        for name, value in settings.items():
            self.git("config", name, value)
        self._commit("base")
        tenant, folder = deepcopy(self.fleet.tenants[0]), self.repository / "tenants" / self.tenant
        service = tenant.components[self.component]
        service["image"] += ".1"
        for quota in tenant.spec["quota"].values():
            quota[service["hardware"]]["gpus"] += 1
        write_document(folder / f"{self.component}.yaml", "Component", self.component, service)
        self._commit("component-edit")
        write_document(folder / "tenant.yaml", "Tenant", tenant.name, tenant.spec)
        self._commit("both-edits")
        self.git("checkout", "--quiet", "-B", "main", "base")
        write_document(folder / "tenant.yaml", "Tenant", tenant.name, tenant.spec)
        self._commit("quota-edit")
        self.save("unpublished")

    def prepare_peer(self, rendered: Path) -> None:
        """Takes the policy data from a render, so that the peer has it for nothing."""
        write_values(self.fleet, self.peer / "values")
        without_tests = shutil.ignore_patterns("*_test.rego")
        shutil.copytree(self.repository / "policies", self.peer / "policies", ignore=without_tests)
        for file in rendered.glob("*/policy-data.json"):
            shutil.copy(file, self.peer / f"{file.parent.name}.json")

    def restore(self, state: str, tag: str) -> None:
        """Replaces the whole git directory, so that no run finds objects that an earlier one wrote."""
        saved, live = self.folder / "states" / state, self.repository / ".git"
        if not saved.exists():
            before, at, commands = STATES[state]
            self.restore(before, at)
            measure([[self.step(self.folder / "prepared.txt", *command) for command in commands]])
            self.save(state)
        # The index describes the working tree, which stays.
        index = (live / "index").read_bytes()
        shutil.rmtree(live)
        shutil.copytree(saved, live)
        (live / "index").write_bytes(index)
        self.git("checkout", "--quiet", "--force", "-B", "main", tag)

    def save(self, state: str) -> None:
        """Packed, as a clone is. The first to reach a state saves it."""
        if not (saved := self.folder / "states" / state).exists():
            self.git("repack", "-dq")
            shutil.copytree(self.repository / ".git", saved)

    def step(self, stdout: Path, *arguments: str | Path) -> Step:
        return Step([*GPUPLANE, *arguments, "--repo", self.repository], stdout)

    def git(self, *arguments: str) -> str:
        return str(git(self.repository, *arguments).stdout.decode().strip())

    def _commit(self, tag: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", tag)
        self.git("tag", tag)
