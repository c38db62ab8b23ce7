"""Random edits to the main branch, with a record of what each commit says that owes nothing to gpuplane."""

from copy import deepcopy
from dataclasses import dataclass, field

from tests.release.small import ENVS, PLATFORM, add_run, add_service, add_tenant, change_templates

NAMES = ("nlp", "vision", "speech")
FORBIDDEN = "evil.example"


@dataclass
class Team:
    chat: int = 1
    """The version of its service, which takes one GPU."""
    runs: dict = field(default_factory=dict)
    """Version and GPUs, by component."""
    quota: int = 8
    fault: str | None = None


@dataclass
class Snapshot:
    teams: dict = field(default_factory=dict)
    oversubscribed: bool = False
    commit: str = ""


class Main:
    def __init__(self, repo, random):
        self.repo, self.random, self.snapshots = repo, random, []
        repo.remove("tenants")
        self._commit(Snapshot({name: Team(runs={"a": (1, 1)}) for name in NAMES[:2]}))

    def index(self, commit):
        """A commit's place in the history; -1 for none."""
        return [each.commit for each in self.snapshots].index(commit) if commit else -1

    def edit(self):
        random, state = self.random, deepcopy(self.snapshots[-1])
        name = random.choice(sorted(state.teams))
        team = state.teams[name]
        weights = {
            "run": 6,
            "service": 3,
            "fault": 2,
            "quota": 2,
            "tenant": 3,
            "template": 1,
            "nodes": 1,
            "docs": 1,
        }
        [kind] = random.choices(list(weights), list(weights.values()))
        if random.random() < 0.5:
            team.fault = None
        state.oversubscribed = kind == "nodes"
        if kind == "run":
            run = random.choice("ab")
            team.runs[run] = random.randint(1, 3), random.randint(1, 2)
            if random.random() < 0.25:
                del team.runs[run]
        elif kind == "service":
            team.chat = random.randint(1, 4)
        elif kind == "fault":
            team.fault = random.choice(["registry", "yaml"])
        elif kind == "quota":
            team.quota = random.choice([2, 6, 8])
        elif kind == "tenant":
            name = random.choice(NAMES)
            if name not in state.teams:
                state.teams[name] = Team(runs=random.choice([{}, {"a": (1, 1)}]))
            elif len(state.teams) > 1:
                del state.teams[name]
        elif kind == "template":
            change_templates(self.repo, f"m{len(self.snapshots)}")
        self._commit(state)
        return f"edit {len(self.snapshots) - 1}: {kind} {name}, to {state.teams.get(name)}"

    def _commit(self, state):
        repo = self.repo
        if self.snapshots:
            repo.remove("tenants")
        repo.write("README.md", f"Commit {len(self.snapshots)}.\n")
        repo.set(PLATFORM, "main", nodes={"h100": 0 if state.oversubscribed else 12})
        for name, team in state.teams.items():
            add_tenant(repo, name, team.quota, namespaces={env: f"{name}-{env}" for env in ENVS})
            add_service(repo, name, "chat", team.chat)
            for run, (version, gpus) in team.runs.items():
                add_run(repo, name, run, version, f"gpus: {gpus}")
            if team.fault:
                path = add_run(repo, name, "faulty", more="args: [" if team.fault == "yaml" else "")
                repo.edit(path, "ghcr.io/acme", FORBIDDEN)
        state.commit = repo.merge()
        self.snapshots.append(state)
