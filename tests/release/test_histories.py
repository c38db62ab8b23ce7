"""Random histories of edits, releases and rollbacks, held to the promises after every step.

`GPUPLANE_SEEDS=10-50` plays other histories than the usual ones.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from random import Random

import pytest

from tests.release.small import ENVS
from tests.release.sources_model import FORBIDDEN, NAMES, Main
from tests.support.repo import objects_in

pytestmark = pytest.mark.slow

FIRST, LAST = map(int, os.environ.get("GPUPLANE_SEEDS", "1-2").split("-"))
STEPS = 60
SOURCE = {"staging": "dev", "prod": "staging"}


@dataclass
class Tenant:
    """What a branch holds of one tenant. Commits are given by their place in the history."""

    commit: int = -1
    files: dict = field(default_factory=dict)
    chat: int | None = None
    runs: dict = field(default_factory=dict)


@dataclass
class Branch:
    platform: int = -1
    tenants: dict = field(default_factory=dict)

    def tenant(self, name):
        return self.tenants.get(name, Tenant())


def read_branch(repo, ref, main):
    files = repo.files_at(ref)
    assert FORBIDDEN.encode() not in b"".join(files.values())
    [release] = objects_in(files["release.yaml"])
    tenants = {name: Tenant(main.index(entry.get("commit"))) for name, entry in release["tenants"].items()}
    for path, text in files.items():
        if found := re.search(r"tenants/(\w+)/workloads/(\w+).*\.yaml", path):
            tenant, component = tenants[found[1]], found[2]
            version, gpus = (
                int(re.search(each, text)[1]) for each in (rb"image: .*:v(\d)", rb'/gpu: "(\d)"')
            )
            tenant.files[component] = text
            if component == "chat":
                tenant.chat = version
            else:
                tenant.runs[component] = version, gpus
    return Branch(main.index(release["platform"]), tenants)


class Player:
    def __init__(self, repo, seed):
        self.repo, self.random = repo, Random(seed)
        self.main = Main(repo, self.random)
        self.branches = {env: Branch() for env in ENVS}
        self.holds = set()
        """Of dev: tenants, and None for all."""
        self.applied = defaultdict(lambda: -1)
        """By environment and tenant, the newest commit that has changed runs."""
        self.newest = defaultdict(lambda: -1)
        """By environment and tenant, the newest commit that it has had."""

    def step(self):
        moves = (self.edit, self.publish, self.publish_late, self.promote, self.roll_back)
        self.random.choices(moves, (9, 5, 1, 5, 3))[0]()

    def edit(self):
        print(self.main.edit())

    def publish_late(self):
        self.publish(self.random.randrange(len(self.main.snapshots)))

    def publish(self, index=-1):
        snapshot, before = self.main.snapshots[index], self.branches["dev"]
        resume = bool(self.holds) and self.random.random() < 0.6
        result, after = self.release("publish", "dev", "--ref", snapshot.commit, *["--resume"] * resume)
        is_late = "is older than" in result.err
        assert not is_late or index != -1
        if is_late or snapshot.oversubscribed or (None in self.holds and not resume):
            assert (result.code, after) == (1, before)
            return
        self.holds = set() if resume else self.holds & snapshot.teams.keys()
        assert after.tenants.keys() == snapshot.teams.keys()
        for name, team in snapshot.teams.items():
            was, now = before.tenant(name), after.tenant(name)
            if name in self.holds:
                assert (now.chat, now.runs) == (was.chat, was.runs)
            elif is_refused(team, team.quota, was):
                assert (result.code, now.files) == (1, was.files)
            else:
                assert (now.chat, now.runs) == (team.chat, team.runs), name

    def promote(self):
        env, name = self.random.choice(["staging", "staging", "prod"]), self.random.choice(NAMES)
        part = self.random.choice([(), (), ("--platform",), ("--tenant", name)])
        before, source = self.branches[env], self.branches[SOURCE[env]]
        _, after = self.release("promote", env, *part)
        assert after.platform == (before.platform if name in part else max(before.platform, source.platform))
        for each, now in after.tenants.items():
            was, offered = before.tenant(each), source.tenant(each).commit
            is_asked = not part or each in part
            is_rolled_back = offered < self.newest[SOURCE[env], each]
            if not is_asked or is_rolled_back:
                assert now.runs == was.runs, each
            if not is_asked or offered <= was.commit:
                assert now.commit == was.commit, each
                continue
            team = self.main.snapshots[offered].teams[each]
            if not is_refused(team, self.main.snapshots[after.platform].teams[each].quota, was):
                assert (now.commit, now.chat) == (offered, team.chat), each

    def roll_back(self):
        env, name = (
            self.random.choice(["dev", "dev", "staging", "prod"]),
            self.random.choice([None, *NAMES[:2]]),
        )
        before = self.branches[env]
        result, after = self.release("rollback", env, *(["--tenant", name] if name else []))
        assert after.platform <= before.platform
        for each in before.tenants.keys() | after.tenants.keys():
            assert after.tenant(each).runs == before.tenant(each).runs, each
            assert each not in before.tenants or after.tenant(each).commit <= before.tenant(each).commit
        if env == "dev" and ": done." in result.out:
            self.holds = (self.holds | {name}) & {None, *after.tenants}

    def release(self, command, env, *options):
        repo, tips = self.repo, self.repo.tips()["remote"]
        result = repo.run(command, env, "--push", *options)
        print(command, env, *options, "->", (result.out + result.err).splitlines()[-2:])
        assert result.code in (0, 1) or "has no tenant" in result.err, result.err
        if proposal := re.search(r"proposed\. (\S+)", result.out):
            assert repo.accept(proposal[1])
        moved = {name for name, tip in repo.tips()["remote"].items() if tip != tips.get(name)}
        assert all(name.split("/")[1] == env for name in moved)
        if moved:
            assert repo.report("verify", env)["findings"] == []
            after = read_branch(repo, f"env/{env}", self.main)
            self.check_runs(env, self.branches[env], after)
            self.branches[env] = after
        return result, self.branches[env]

    def check_runs(self, env, before, after):
        platform = self.main.snapshots[after.platform]
        assert not platform.oversubscribed
        assert after.tenants.keys() == platform.teams.keys()
        for name, now in after.tenants.items():
            was = before.tenant(name)
            for run in now.runs.keys() & was.runs.keys():
                assert now.runs[run] != was.runs[run] or now.files[run] == was.files[run], (name, run)
            if now.runs != was.runs:
                team = self.main.snapshots[now.commit].teams[name]
                assert now.commit > self.applied[env, name], name
                assert now.runs == team.runs, name
                assert not is_refused(team, platform.teams[name].quota, was), name
                self.applied[env, name] = now.commit
            self.newest[env, name] = max(self.newest[env, name], now.commit)


def is_refused(team, quota, published):
    """A run that is not published yet must fit beside the service."""
    new = (run for name, run in team.runs.items() if published.runs.get(name) != run)
    return bool(team.fault) or any(gpus > quota - 1 for _, gpus in new)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_promises_hold_throughout(fresh, seed):
    player = Player(fresh, seed)
    player.publish()
    for _ in range(STEPS):
        player.step()
