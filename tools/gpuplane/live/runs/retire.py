"""`retire`: marking finished runs as stopped in their sources, so that a rebuilt cluster does not repeat them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

from gpuplane.authoring.source_edit import EditError, set_value
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import ComponentStatus
from gpuplane.load.components import TenantSources, load_components
from gpuplane.load.folder import FolderTree
from gpuplane.model.components import Component
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import dig
from gpuplane.write.files import write_files


@dataclass(frozen=True)
class Retirement:
    run: ComponentStatus
    file: str | None = None
    field: str | None = None
    """Set if it was marked."""
    why_not: str | None = None
    refused: bool = False
    """Whether it should be marked, and someone must do that by hand."""


def retire(query: Query, now: datetime, *, dry_run: bool) -> list[Retirement]:
    root, env = query.root, query.selection.env
    found = Observer(query, now.date()).observe(now).components
    finished = [each for each in found if each.is_over]
    if query.component and not finished:
        raise RefusalError(f"{query.tenant}/{query.component} {_unfinished(found[0])}")
    tree, edited, results = FolderTree(root), dict[str, bytes](), []

    @cache
    def sources(name: str) -> TenantSources:
        return load_components(tree, name, None)

    for run in finished:
        own = sources(run.tenant)
        source = next((c for c in own.components if (c.name, c.env) == (run.component, env)), None)
        if source is None and own.failed_to_load(run.component):
            results.append(
                Retirement(run, why_not="its sources have errors: run gpuplane check", refused=True)
            )
        elif source is None:
            results.append(Retirement(run, why_not="it is already stopped or removed"))
        elif source.run_name != run.name:
            results.append(
                Retirement(run, source.document.file, why_not="its source has changed since that run")
            )
        else:
            file, path = source.document.file, _stop_path(source)
            try:
                edited[file] = set_value(
                    edited.get(file) or tree.read(file), source.document.document, path, True
                )
                results.append(Retirement(run, file, ".".join(map(str, path))))
            except EditError as error:
                results.append(Retirement(run, file, why_not=str(error), refused=True))
    if not dry_run:
        write_files(root, edited)
    return results


def _unfinished(status: ComponentStatus) -> str:
    state = status.state
    if state.phase == "not-synced":
        return f"has not finished: {state.message}"
    if not status.runs:
        return f"has the type {status.type}, and only a run can be retired"
    how = "deactivated" if state.reason == "deactivated" else state.phase
    return f"is {how}, not finished. To end it, set stopped: true in its file."


def _stop_path(source: Component) -> KeyPath:
    envs, here = source.written["env"], ("perEnv", source.env, "stopped")
    shared = not isinstance(envs, str) and len(envs) > 1
    return ("spec", *here) if shared or dig(source.written, here) is not None else ("spec", "stopped")
