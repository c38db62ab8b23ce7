"""`runs` lists a tenant's runs, submitted and published: who started what and when, how it went, and what it cost."""

import shlex
from collections.abc import Sequence
from datetime import datetime

from gpuplane.live.objects import age_order, created_at
from gpuplane.live.runs.held import held_command
from gpuplane.live.status.observer import Observer
from gpuplane.live.status.reading import own_user
from gpuplane.live.status.report import component_data, duration, table
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model.values import Json, descend
from gpuplane.write.spelling import timestamp

_COLUMNS = ("RUN", "BY", "AGE", "OUTCOME", "GPUS", "GPU HOURS", "COST", "WHAT", "WHY")
_WIDEST = 50


def list_runs(observer: Observer, now: datetime, *, only_mine: bool) -> list[ComponentStatus]:
    """Returns the runs that are in the clusters, the oldest first."""
    found = []
    for connection in observer.connections.values():
        user = own_user(connection.client)["username"] if only_mine else None
        found += [
            item
            for item in observer.runs_in(connection, now)
            if item.runs and user in (None, item.submitted_by)
        ]
    return sorted(found, key=lambda item: age_order(item.runs[0]))


def as_data(runs: Sequence[ComponentStatus], env: str, now: datetime) -> Json:
    """Returns the runs as `--format json` prints them."""
    entries = []
    for run in runs:
        main, created = _main_container(run), created_at(run.runs[0])
        own = {"tenant": run.tenant, "created": created and timestamp(created), "image": main.get("image")}
        entries.append(component_data(run) | own | {"command": _command(main), "size": run.size})
    return {"env": env, "time": timestamp(now), "runs": entries}


def as_text(runs: Sequence[ComponentStatus], now: datetime, colour: bool) -> str:
    """Returns a table of the runs, and their totals."""
    rows = [
        [
            run.name,
            run.submitted_by or ("(schedule)" if run.is_scheduled else "(git)"),
            duration(created_at(run.runs[0]), now),
            run.state.phase,
            f"{run.size:g} {run.hardware}" if run.size else "",
            f"{run.gpu_hours:,.2f}" if run.gpu_hours else "",
            f"{run.cost:,.2f}" if run.cost else "",
            _what(run),
            run.state.message,
        ]
        for run in runs
    ]
    hours, cost = sum(run.gpu_hours or 0 for run in runs), sum(run.cost or 0 for run in runs)
    total = f"In all: {hours:,.2f} GPU hours" + (f", costing {cost:,.2f}." if cost else ".")
    return "\n".join([*table(_COLUMNS, rows, (2, 5, 6), colour), "", total])


def _main_container(run: ComponentStatus) -> Json:
    lists = (value for path, value in descend([run.runs[0], *run.pods[:1]]) if path[-1] == "containers")
    return next((value[0] for value in lists if isinstance(value, list) and value), {})


def _command(container: Json) -> list[str]:
    """Returns a container's command as it was typed. Kubernetes reads $$ as $."""
    return [word.replace("$$", "$") for key in ("command", "args") for word in container.get(key, ())]


def _what(run: ComponentStatus) -> str:
    main = _main_container(run)
    if _command(main) == held_command():
        return "(waits for a shell or a copy)"
    text = shlex.join(_command(main)) or str(main.get("image", ""))
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"
