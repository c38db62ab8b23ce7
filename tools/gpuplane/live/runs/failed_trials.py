"""`rerun --failed` writes the trials that did not succeed into a sweep's source, so that only they run again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gpuplane.authoring.source_edit import EditError, set_value
from gpuplane.live.runs.sources import field_path
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import ComponentStatus
from gpuplane.live.status.trials import as_ranges
from gpuplane.load.components import components_in
from gpuplane.load.folder import FolderTree
from gpuplane.model.components import Component
from gpuplane.model.errors import RefusalError
from gpuplane.model.values import Json, Plain
from gpuplane.pipeline.sources import read_sources
from gpuplane.write.files import write_files


@dataclass(frozen=True)
class ChosenTrials:
    """The trials that will run again, and the edit that says so."""

    run: ComponentStatus
    trials: Sequence[int]
    file: str
    fields: Json
    """The values that were set, by dotted path."""


def rerun_failed(
    query: Query, now: datetime, before_ending: Callable[[ComponentStatus], None]
) -> ChosenTrials:
    """Sets `trials` in the working tree.

    `before_ending` is called first if the sweep is still under way, and may raise an error to stop this.
    """
    run, name = Observer(query, now.date()).observe(now).components[0], f"{query.tenant}/{query.component}"
    if run.state.phase == "not-synced":
        raise RefusalError(f"{name} has no failed trials: {run.state.message}")
    if not (trials := run.history.trials):
        raise RefusalError(f"{name} has the type {run.type}, which has no trials. Leave out --failed.")
    has_stopped = run.state.phase == "failed"
    if not (trials.unfinished if has_stopped else trials.failed):
        raise RefusalError(f"no trial of {name} has failed")
    tree = FolderTree(query.root)
    source = _source(tree, run, query.selection.env, trials.grid)
    if not has_stopped:
        before_ending(run)
    ranges = as_ranges(trials.unfinished)
    values: Json = {"trials": [Plain(text) if text.isdecimal() else text for text in ranges]}
    if replace(source, parameters=source.parameters | values).run_name == run.name:
        values["attempt"] = int(source.parameters.get("attempt", 1)) + 1
    file = source.document.file
    edited = before = tree.read(file)
    paths = {field_path(source, field): value for field, value in values.items()}
    for path, value in paths.items():
        try:
            edited = set_value(edited, source.document.document, path, value)
        except EditError as error:
            raise RefusalError(f"{file}: {error}\nThe trials to run are [{', '.join(ranges)}].") from None
    write_files(query.root, {file: edited}, expected={file: before})
    fields = {".".join(map(str, path)): value for path, value in paths.items()}
    return ChosenTrials(run, trials.unfinished, file, fields)


def _source(tree: FolderTree, run: ComponentStatus, env: str, grid: Json | None) -> Component:
    """Returns a run's Component in the working tree. Refuses one in which its trials' numbers would not hold."""
    name = f"{run.tenant}/{run.component}"
    if not (source := components_in(tree, run.tenant, env).get(run.component)):
        raise RefusalError(
            f"{name} is stopped or removed in the working tree, or has errors: run gpuplane check"
        )
    if source.type != run.type or grid is None or source.parameters.get("grid") != grid:
        raise RefusalError(
            f"{source.document.file} does not have the grid that {run.name} ran with, so its trials have other "
            "numbers. Put that grid back, or set trials yourself."
        )
    kind = read_sources(tree).catalogue.types.get(source.type)
    if not kind or "trials" not in kind.scheduling:
        raise RefusalError(
            f"this repository's type {source.type} does not list trials under scheduling. "
            "The platform team gets the shipped one with: gpuplane init --upgrade"
        )
    return source
