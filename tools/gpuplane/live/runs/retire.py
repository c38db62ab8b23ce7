"""`retire` marks finished runs as stopped in their sources, so that a rebuilt cluster does not repeat them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

from gpuplane.authoring.source_edit import EditError, set_value
from gpuplane.live.runs.sources import field_path
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import ComponentStatus
from gpuplane.load.components import load_components
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import RefusalError
from gpuplane.write.files import write_files


@dataclass(frozen=True)
class Retirement:
    """What `retire` did about one finished run."""

    run: ComponentStatus
    file: str | None = None
    field: str | None = None
    """The field that was set, or None if the run was not marked."""
    why_not: str | None = None
    refused: bool = False
    """Whether it should be marked, and someone must do that by hand."""


def retire(query: Query, now: datetime, *, dry_run: bool) -> list[Retirement]:
    """Sets `stopped: true` in the source of each finished run that the query selects."""
    root, env = query.root, query.selection.env
    found = Observer(query, now.date()).observe(now).components
    finished = [status for status in found if status.is_over and not status.submitted_by]
    if query.component and not finished:
        raise RefusalError(f"{query.tenant}/{query.component} {_unfinished(found[0])}")
    tree, edited = FolderTree(root), dict[str, bytes]()
    read = cache(tree.read)
    sources_of = cache(lambda tenant: load_components(tree, tenant, None))

    def mark(run: ComponentStatus) -> Retirement:
        sources = sources_of(run.tenant)
        source = next((c for c in sources.components if (c.name, c.env) == (run.component, env)), None)
        if source is None and sources.failed_to_load(run.component):
            return Retirement(run, why_not="its sources have errors: run gpuplane check", refused=True)
        if source is None:
            return Retirement(run, why_not="it is already stopped or removed")
        file, path = source.document.file, field_path(source, "stopped")
        if source.run_name != run.name:
            return Retirement(run, file, why_not="its source has changed since that run")
        try:
            edited[file] = set_value(edited.get(file) or read(file), source.document.document, path, True)
        except EditError as error:
            return Retirement(run, file, why_not=str(error), refused=True)
        return Retirement(run, file, ".".join(map(str, path)))

    results = list(map(mark, finished))
    if not dry_run:
        write_files(root, edited, expected={file: read(file) for file in edited})
    return results


def _unfinished(status: ComponentStatus) -> str:
    """Returns why a component cannot be retired, as the end of a sentence."""
    state = status.state
    if status.submitted_by:
        return "was submitted, and is not in git"
    if state.phase == "not-synced":
        return f"has not finished: {state.message}"
    if not status.runs:
        return f"has the type {status.type}, and only a run can be retired"
    how = "deactivated" if state.reason == "deactivated" else state.phase
    return f"is {how}, not finished. To end it, use gpuplane cancel."
