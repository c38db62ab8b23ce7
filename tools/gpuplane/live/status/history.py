"""Collects what has gone wrong with a component so far, and adds it to the component's state."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from gpuplane.live.status.evictions import evictions_of
from gpuplane.live.status.failures import failures_of, index_of, to_blame
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.results import History, State, Trials
from gpuplane.live.status.trials import has_trials, trials_of
from gpuplane.live.status.tries import most_restarts, tries_of
from gpuplane.model.values import Json
from gpuplane.write.terminal import counted

_RECENT = timedelta(hours=1)
"""For how long a healthy service's line mentions a failure."""


def history_of(parts: Parts, runs: Sequence[Json], warnings: Sequence[Json], parameters: Json) -> History:
    """Returns the history of some runs, or of a service if there are none. `parts` has their pods."""
    failures, run = failures_of(parts.pods, warnings), runs[0] if len(runs) == 1 else None
    evictions = evictions_of(parts.workloads)
    if run and has_trials(run):
        trials, failures = trials_of(run, parameters, parts.pods, failures)
        dead = (trial.failure for trial in trials.failed)
        return History(
            failures, next(filter(None, dead), None) or to_blame(failures), evictions, None, trials
        )
    if not any(map(index_of, parts.pods)):
        failures = [replace(failure, rank=None) for failure in failures]
    tries, restarts = (tries_of(run, parts.pods), most_restarts(run["spec"])) if run else (None, None)
    return History(failures, to_blame(failures), evictions, tries, most_restarts=restarts)


def progress(trials: Trials) -> str:
    """Returns a text such as "3 of 6 trials done, 2 running, 1 failed"."""
    others = {"running": trials.running, "failed": len(trials.failed)}
    counts = (f"{count:,} {word}" for word, count in others.items() if count)
    return ", ".join((f"{trials.succeeded:,} of {counted(trials.total, 'trial')} done", *counts))


def with_history(state: State, history: History, is_run: bool, now: datetime) -> State:
    """Returns the state of a component that has not ended, with the failures and evictions that it does not tell."""
    if state.phase not in ("queued", "preempted", "starting", "running"):
        return state
    cause, tries, trials = history.cause, history.tries, history.trials
    notes, reason = [state.message], None
    if trials and trials.failed:
        notes += [] if state.phase == "running" and not state.reason else [progress(trials)]
        notes, reason = [*notes, trials.failed[0].message], "failed-trials"
    elif cause and not state.tells_failure:
        is_old = cause.ended and now - cause.ended > _RECENT
        if is_run or not is_old or state.phase != "running":
            notes.append(f"earlier, {cause.message}")
            reason = "retried" if is_run and cause.role != "sidecar" else "restarted"
    if reason and cause and (alike := history.like(cause)) > 1 and not trials:
        notes[-1] += f" ({alike:,} times)"
    if tries and not tries.failed and cause and cause.cause.reason == "evicted":
        limit = f"up to {history.most_restarts} times" if history.most_restarts else "without end"
        notes.append(f"that used no retry, so it can repeat {limit}")
    if tries and tries.failed and tries.left:
        notes.append(f"this is try {tries.failed + 1} of {tries.allowed}")
        reason = reason or "retried"
    if count := sum(eviction.count for eviction in history.evictions if eviction.reason != "Preempted"):
        notes.append(f"Kueue has evicted it {counted(count, 'time')}")
    return replace(
        state,
        reason=state.reason or reason,
        message="; ".join(filter(None, notes)),
        help=state.help or (cause.cause.help if reason and cause else ""),
    )
