"""Plays the moves of a history, and puts each release before the oracle.

A move is a line of words: an edit from `edits.py`, `revert`, `merge`, or one of `_RELEASE_MOVES`.
"""

from collections import Counter
from copy import copy
from dataclasses import fields
from zlib import crc32

from tests.release.histories.causes import check_causes
from tests.release.histories.documents import ENVS, PREVIOUS
from tests.release.histories.edits import EDITS, merged
from tests.release.histories.plans import check_dry_run, check_plan
from tests.release.histories.progress import check_progress
from tests.release.histories.releases import Command, Memory, Release, require
from tests.release.histories.repository import Repository
from tests.release.histories.sources import FIRST_PLATFORM, Sources

ALL, SAMPLE, NONE = "all", "sample", "none"
_SAMPLE = 12
"""In a sample, one release in this many is verified, and planned even though it took nothing away."""

_TEAMS = "add-tenant nlp 1; add-tenant vision 2; write nlp data 1"
_RUNS = "write nlp train 1 2; mount nlp train; write vision train 1"
_RELEASES = "publish; promote staging; promote prod"
STARTS = {
    "busy": f"{_TEAMS}; {_RUNS}; {_RELEASES}",
    "serving": f"{_TEAMS}; {_RELEASES}",
    "unpublished": f"{_TEAMS}; {_RUNS}",
}
"""The moves that lead to each state from which a history can start."""


def moves_in(text):
    return [move.strip() for move in text.split(";")]


def _words(move):
    return [int(word) if word.isdigit() else word for word in move.split()]


class Player:
    def __init__(self, repository):
        self.repository = repository
        self.history, self.places = [], {}
        self.memories = {env: Memory() for env in ENVS}
        self.tally = {topic: Counter() for topic in ("commits", "releases", "losses", "checks", "expected")}
        self.log = []
        """Each move that could be made, with its outcome."""
        self.checks = ALL if repository.remote else SAMPLE
        """Which releases are also planned and verified."""

    @classmethod
    def start(cls, folder, name, *, is_whole):
        player = cls(Repository.create(folder, is_whole=is_whole))
        player._record(FIRST_PLATFORM, player.repository.commit({}, FIRST_PLATFORM, [player.repository.head]))
        player.repository.check_out()
        for move in moves_in(STARTS[name]):
            player.play(move)
        return player

    def copy(self, folder):
        """Returns a player that goes on from here in another folder, and has counted nothing yet."""
        other = Player(self.repository.copy(folder))
        other.history, other.places = list(self.history), dict(self.places)
        for env, memory in self.memories.items():
            other.memories[env] = Memory(**{f.name: copy(getattr(memory, f.name)) for f in fields(Memory)})
        return other

    @property
    def sources(self):
        return self.history[-1]

    def play(self, move):
        """Makes a move, and returns whether that was possible."""
        word, *arguments = _words(move)
        self.log.append([move, ""])
        if word in _RELEASE_MOVES:
            self._release(_RELEASE_MOVES[word](self, *arguments))
        elif self._commit(move):
            self.tally["commits"][word] += 1
        else:
            self.log.pop()
            return False
        return True

    def _commit(self, move):
        (word, *arguments), head = _words(move), self.sources
        base = head
        try:
            if word == "revert":
                # It undoes the commit that is this many before the newest.
                undone = head.index - arguments[0]
                files = merged(self.history[undone].files, head.files, self._before(undone).files)
            elif word == "merge":
                # The edit was made on a branch that left main this many commits ago.
                base = self._before(head.index - arguments[0] + 1)
                theirs = _edited(base.files, *arguments[1:])
                files = merged(base.files, head.files, theirs)
            else:
                files = _edited(head.files, word, *arguments)
        except LookupError:
            return False
        if files == head.files or Sources(files).is_ambiguous():
            return False
        parents = [head.commit]
        if base is not head:
            parents.append(self.repository.commit(base.files, theirs, [base.commit]))
        self._record(files, self.repository.commit(head.files, files, parents))
        return True

    def _before(self, index):
        if index < 2:
            raise LookupError(index)
        return self.history[index - 1]

    def _record(self, files, commit):
        self.places[commit] = len(self.history)
        self.history.append(Sources(files, len(self.history), commit))
        self.repository.advance(commit)

    def _publish(self, *options):
        """`publish resume` ends a pause. `publish N` is a job that ran N commits late."""
        late = sum(option for option in options if option != "resume")
        return Command("publish", "dev", resume="resume" in options, index=max(0, self.sources.index - late))

    def _publish_one(self, tenant, component):
        return Command("publish", "dev", tenant, component, index=self.sources.index)

    def _promote(self, env, part=None, component=None):
        is_platform = part == "platform"
        return Command("promote", env, None if is_platform else part, component, only_platform=is_platform)

    def _rollback(self, env, tenant=None, component=None):
        return Command("rollback", env, tenant, component)

    def _release(self, command):
        repository, env = self.repository, command.env
        arguments = [*command.arguments(self.history), *["--push"] * bool(repository.remote)]
        moment, tips, before = repository.moment(), repository.tips(), repository.branch(env)
        origin = repository.branch(PREVIOUS[env]) if command.verb == "promote" else None
        outcome = repository.run(*arguments)
        self.log[-1][1] = str(outcome)
        status = outcome.report.get("status", "misused")
        self._check_ending(command, outcome, status, tips)
        if status == "proposed":
            repository.accept(env, outcome.report["branch"])
        after = repository.branch(env) if status in ("published", "proposed") else before
        release = Release(command, outcome, before, after, origin, self.history, self.places, self.memories)
        partly = " in part" if outcome.code and status != "refused" and status != "misused" else ""
        self.tally["releases"][command.kind, status + partly] += 1
        self.tally["losses"].update(item.lifecycle for item in release.losses)

        release.follow_renames()
        check_causes(release)
        check_progress(release, self.tally["expected"])
        moves = repr([move for move, _ in self.log]).encode()
        is_sampled = self.checks == ALL or (self.checks == SAMPLE and crc32(moves) % _SAMPLE == 0)
        if is_sampled or (release.losses and self.checks == SAMPLE):
            with repository.back_at(moment):
                self._check_plans(release, arguments, tips)
        if after is not before and is_sampled and self.sources.home:
            self.tally["checks"]["verify"] += 1
            verified = repository.run("verify", env)
            require(verified.code == 0 and not verified.report["findings"], "verify fails", verified)
        release.remember()

    def _check_ending(self, command, outcome, status, tips):
        """Checks the exit code, and that only the branches moved which the command says."""
        require(outcome.code in (0, 1, 2), "a command crashed", outcome)
        if outcome.code == 2:
            env, branches = command.env, self.repository.branch
            known = [branches(name).tenants for name in (env, PREVIOUS.get(env, env))]
            is_unknown = command.component or (command.tenant and not all(command.tenant in k for k in known))
            require(is_unknown or not self.sources.home, "a proper command was taken as misuse", outcome)
        require(
            outcome.code or not (outcome.errors or status == "refused"), "an error had exit code 0", outcome
        )
        moved = {name for name, _ in self.repository.tips().items() ^ tips.items()}
        expected = {outcome.report["branch"]} if status in ("published", "proposed") else set()
        if command.env == "prod" and "env/prod" not in tips:
            moved.discard("env/prod")  # The first proposal needs a branch to be merged into.
        require(moved == expected, "other branches moved than the command says", moved)
        is_own = all(name.split("/")[1] == command.env for name in moved)
        require(
            is_own and (status == "published") <= (command.env != "prod"), "the wrong branch moved", moved
        )

    def _check_plans(self, release, arguments, tips):
        repository, command, base = self.repository, release.command, release.memory.current_at
        self.tally["checks"]["--dry-run"] += 1
        check_dry_run(release, repository.run(*arguments, "--dry-run"))
        require(repository.tips() == tips, "--dry-run moved a branch")
        if (
            command.verb == "publish"
            and not command.component
            and base is not None
            and base < command.index == self.sources.index
        ):
            repository.check_out()
            plan = repository.run(
                "plan", "--base", self.history[base].commit, "--env", command.env, "--no-diff"
            )
            self.tally["checks"]["plan --base" + ", refused" * bool(plan.code)] += 1
            check_plan(release, plan)


_RELEASE_MOVES = {
    "publish": Player._publish,
    "publish-one": Player._publish_one,
    "promote": Player._promote,
    "promote-one": Player._promote,
    "rollback": Player._rollback,
    "rollback-one": Player._rollback,
}


def _edited(files, word, *arguments):
    files = dict(files)
    EDITS[word](files, *arguments)
    return files
