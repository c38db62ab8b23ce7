"""Plays whole histories, counts what happened in them, and shortens one that ends in a fault."""

import os
import shutil
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import dataclass

from tests.release.histories.chance import Chance
from tests.release.histories.player import ALL, NONE, SAMPLE, Player, moves_in
from tests.release.histories.releases import Fault

STEPS = 50
"""The length of a history."""


def seeds():
    first, last = map(int, os.environ.get("GPUPLANE_SEEDS", "1-6").split("-"))
    return range(first, last + 1)


@dataclass(frozen=True)
class Failure:
    fault: Fault
    start: str
    log: list
    is_whole: bool

    @property
    def moves(self):
        return [move for move, _ in self.log]

    def __str__(self):
        lines = [f"  {move}" + f"  -> {outcome}" * bool(outcome) for move, outcome in self.log]
        history = "; ".join([self.start, *self.moves])
        replay = f"python -m tests.release.histories{' --whole' * self.is_whole} --replay '{history}'"
        return "\n".join([str(self.fault), f"From the start {self.start!r}:", *lines, replay])


class Table:
    """Plays in `folder`.

    A whole history has the whole catalogue, pushes to a remote, takes no shortcuts, and plans and verifies
    every release.
    """

    def __init__(self, folder, shortcuts=None, without=()):
        self._folder, self._shortcuts, self._without = folder, shortcuts, set(without)
        self._starts = {}
        self.tally = defaultdict(Counter)

    def play(self, seed, *, is_whole=False, steps=STEPS):
        """Plays a seed's history, and returns its Failure or None."""
        chance = Chance(seed)

        def moves(player):
            for move in chance.moves(player):
                if len(player.log) == steps:
                    return
                if self._without.isdisjoint(move.split()):
                    yield move

        player, failure = self._play(chance.start(), moves, is_whole, ALL if is_whole else SAMPLE)
        self.tally["histories"]["whole" if is_whole else "small"] += 1
        for topic, counts in player.tally.items():
            self.tally[topic] += counts
        return failure

    def replay(self, history, *, is_whole=False, checks=ALL):
        """Plays a history that is given as text: the name of its start, and then its moves."""
        start, *moves = moves_in(history)
        return self._play(start, lambda _: moves, is_whole, checks)[1]

    def shortened(self, failure):
        """Leaves out moves for as long as the same kind of fault is left."""
        checks = ALL if failure.fault.kind.startswith(("--dry-run", "plan", "verify")) else NONE
        size = max(1, len(failure.moves) // 2)
        while size:
            end, length = len(failure.moves) - 1, len(failure.moves)
            while end > 0:
                moves = _without(failure.moves, max(0, end - size), end)
                other = self.replay(
                    "; ".join([failure.start, *moves]), is_whole=failure.is_whole, checks=checks
                )
                failure = other if other and other.fault.kind == failure.fault.kind else failure
                end = min(end - size, len(failure.moves) - 1)
            size = 1 if size == 1 and len(failure.moves) < length else size // 2
        return failure

    def _play(self, start, moves, is_whole, checks):
        with self._shortcuts.taken() if self._shortcuts and not is_whole else nullcontext():
            if (start, is_whole) not in self._starts:
                folder = self._folder / f"{start}-{len(self._starts)}"
                self._starts[start, is_whole] = Player.start(folder, start, is_whole=is_whole)
            player = self._starts[start, is_whole].copy(self._folder / "history")
            player.checks = checks
            try:
                for move in moves(player):
                    player.play(move)
            except Fault as fault:
                return player, Failure(fault, start, player.log, is_whole)
            except Exception as error:
                error.add_note("; ".join([start, *(move for move, _ in player.log)]))
                raise
            finally:
                shutil.rmtree(player.repository.folder)
        return player, None

    def totals(self):
        tally = self.tally
        commits, releases = tally["commits"].total(), tally["releases"].total()
        lines = [f"{commits + releases:,} steps: {commits:,} commits and {releases:,} release commands"]
        for kind in sorted({kind for kind, _ in tally["releases"]}):
            outcomes = Counter({end: n for (other, end), n in tally["releases"].items() if other == kind})
            lines.append(f"  {kind}: {_listed(outcomes)}")
        titles = {
            "histories": "Histories",
            "commits": "Commits",
            "losses": "Went, moved or was replaced, with a cause",
            "checks": "Further commands",
            "expected": "Outcomes that the model foretold",
        }
        return "\n".join([*lines, *(f"{title}: {_listed(tally[topic])}" for topic, title in titles.items())])


def _listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"


def _without(moves, start, end):
    """Leaves out some moves. Later moves that count commits back still mean the same commit."""
    is_commit = [not move.startswith(("publish", "promote", "rollback")) for move in moves]
    kept = moves[:start]
    for position, move in enumerate(moves[end:], end):
        word, *rest = move.split()
        if word in ("revert", "merge"):
            earlier = [index for index in reversed(range(position)) if is_commit[index]][: int(rest[0])]
            rest[0] = str(int(rest[0]) - sum(start <= index < end for index in earlier))
        kept.append(" ".join([word, *rest]))
    return kept
