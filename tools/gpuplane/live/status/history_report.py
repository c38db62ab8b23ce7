"""Formats a component's failures, trials, evictions and tracks, as lines of its page or as JSON data."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime

from gpuplane.live.status.results import ComponentStatus, Failure, Track, Trials
from gpuplane.live.status.trials import as_ranges
from gpuplane.model.findings import listing
from gpuplane.model.values import Json
from gpuplane.write.spelling import timestamp
from gpuplane.write.terminal import counted

_FAILURES_IN_DATA = 20
_FAILURES_SHOWN = 5
_TRIALS_SHOWN = 10


def history_data(item: ComponentStatus) -> Json:
    history, tries = item.history, item.history.tries
    return {
        "cause": history.cause and _failure_data(history.cause),
        "failures": list(map(_failure_data, history.failures[-_FAILURES_IN_DATA:])),
        "tries": tries and asdict(tries) | {"left": 0 if item.is_over else tries.left},
        "trials": history.trials and _trials_data(history.trials),
        "evictions": list(map(asdict, history.evictions)),
        "tracks": list(map(_track_data, item.tracks)),
    }


def _failure_data(failure: Failure) -> Json:
    plain = ("pod", "node", "container", "rank", "trial", "message", "signal", "times")
    return {
        **{field: getattr(failure, field) for field in plain},
        "reason": failure.cause.reason,
        "detail": failure.cause.detail,
        "exitCode": failure.exit_code,
        "time": failure.ended and timestamp(failure.ended),
        "lastWords": failure.last_words,
    }


def _trials_data(trials: Trials) -> Json:
    failed = [
        {"trial": dead.number, "values": dead.values, "cause": dead.failure and _failure_data(dead.failure)}
        for dead in trials.failed
    ]
    return {"total": trials.total, "succeeded": trials.succeeded, "running": trials.running, "failed": failed}


def _track_data(track: Track) -> Json:
    plain = {field: getattr(track, field) for field in ("name", "image", "ready", "replicas", "weight")}
    return plain | {"reason": track.problem and track.problem.reason, "message": _problem(track)}


def history_lines(item: ComponentStatus, age: Callable[[datetime | None], str]) -> dict[str, list[str]]:
    """Returns the lines of a component's page, by label. `age` says how long ago a time was."""
    history, tries, trials = item.history, item.history.tries, item.history.trials
    dead = trials.failed if trials else ()
    told = {trial.number for trial in dead}
    failures = [failure for failure in reversed(history.failures) if failure.trial not in told]
    lines = {track.name.capitalize(): [_track_line(track)] for track in item.tracks}
    if tries and tries.failed:
        left = "" if item.is_over else f", {tries.left} left"
        lines["Tries"] = [f"{tries.failed} of {tries.allowed} failed{left}"]
    lines["Failed trials"] = [trial.message for trial in dead[:_TRIALS_SHOWN]]
    if rest := dead[_TRIALS_SHOWN:]:
        numbers = listing(as_ranges(trial.number for trial in rest))
        lines["Failed trials"].append(f"and {len(rest):,} more, which --format json lists: {numbers}")
    lines["Failures"] = [_failure_line(failure, age) for failure in failures[:_FAILURES_SHOWN]]
    if len(failures) > _FAILURES_SHOWN:
        lines["Failures"].append(f"and {len(failures) - _FAILURES_SHOWN:,} before these")
    lines["Last words"] = (history.cause.last_words or "").expandtabs().splitlines() if history.cause else []
    lines["Evicted"] = [
        f"{counted(eviction.count, 'time')}, because {eviction.message}"
        for eviction in history.evictions
        if eviction.reason != "Preempted"
    ]
    return lines


def _failure_line(failure: Failure, age: Callable[[datetime | None], str]) -> str:
    times = f"; {failure.times:,} times" if failure.times > 1 else ""
    place = " on ".join(filter(None, (failure.pod, failure.node)))
    return f"{age(failure.ended)} ago, {failure.message} ({place}{times})"


def _track_line(track: Track) -> str:
    share = "" if track.weight is None else f", {track.weight:.3g}% of requests"
    line = f"{track.ready} of {track.replicas} ready, {track.image}{share}"
    return "; ".join(filter(None, (line, _problem(track))))


def _problem(track: Track) -> str:
    return track.problem.message if track.problem else ""
