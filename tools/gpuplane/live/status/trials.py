"""Finds which trials of a sweep have succeeded or failed, and the values that each has."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from gpuplane.live.status.failures import index_of, to_blame
from gpuplane.live.status.pods import phase_of
from gpuplane.live.status.results import FailedTrial, Failure, Trials
from gpuplane.model.values import Json, dig

_SPARE = "gpuplane.dev/spare-indexes"
"""How many of a Job's last indexes are no trials."""


def has_trials(body: Json) -> bool:
    """Returns whether an object is a Job whose indexes fail one by one, without ending the others."""
    spec = body.get("spec") or {}
    return body["kind"] == "Job" and "backoffLimitPerIndex" in spec and spec.get("maxFailedIndexes") != 0


def numbers_in(ranges: Iterable[str]) -> set[int]:
    """Returns the numbers in texts such as "3" and "10-12"."""
    ends = (str(text).split("-") for text in ranges if text != "")
    return {number for pair in ends for number in range(int(pair[0]), int(pair[-1]) + 1)}


def as_ranges(numbers: Iterable[int]) -> list[str]:
    """Returns the shortest texts from which `numbers_in` gives these numbers."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0]))
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def values_of(trial: int, grid: Json) -> dict[str, str]:
    """Returns a trial's values. The names are in alphabetical order, and the last one's value changes fastest."""
    names = sorted(grid)
    steps = (math.prod(len(grid[later]) for later in names[place + 1 :]) for place in range(len(names)))
    return {n: str(grid[n][trial // step % len(grid[n])]) for n, step in zip(names, steps, strict=True)}


def trials_of(
    job: Json, parameters: Json, pods: Sequence[Json], failures: Sequence[Failure]
) -> tuple[Trials, list[Failure]]:
    """Returns a Job's trials, and those of the failures that belong to one, each with its trial and values.

    `parameters` are the ones that its author wrote. They are empty if its source is no longer known.
    """
    grid, spare = parameters.get("grid"), int(dig(job, ("metadata", "annotations", _SPARE), 0))
    wanted = numbers_in(parameters.get("trials", ())) or set(range(job["spec"]["completions"] - spare))
    done, dead = (
        numbers_in(dig(job, ("status", field), "").split(",")) & wanted
        for field in ("completedIndexes", "failedIndexes")
    )

    def values(trial: int) -> dict[str, str] | None:
        return values_of(trial, grid) if isinstance(grid, dict) else None

    own, by_trial = [], dict[int, list[Failure]]()
    for failure in failures:
        if (trial := failure.rank) is not None and trial in wanted:
            own.append(replace(failure, rank=None, trial=trial, values=values(trial)))
            by_trial.setdefault(trial, []).append(own[-1])
    running = {index_of(pod) for pod in pods if phase_of(pod) == "Running"} & wanted
    failed = [FailedTrial(n, values(n), to_blame(by_trial.get(n, ()))) for n in sorted(dead)]
    return Trials(len(wanted), len(running), failed, sorted(wanted - done), grid), own
