"""Chooses the folder in which a run keeps its files, such as checkpoints.

A folder has the name of the first run that used it. A later run of the component takes it over if their specs differ
only in what the catalogue lists under `scheduling`. `release.yaml` records each component's latest folders, also while
its run is stopped, so that undoing an edit finds the earlier one again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.load.components import TenantSources, components_in
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Component, Placed
from gpuplane.model.manifests import Manifest
from gpuplane.model.release import PublishedState
from gpuplane.model.values import Json

_REMOVED_KEPT = 10
"""For how many removed runs a tenant's folders stay recorded, so that a revert finds them again."""
_FOLDERS_KEPT = 10
"""How many folders of one component stay recorded."""

_Records = dict[str, list[Json]]
"""The records of each component's folders, the latest first."""


def with_folders(
    placed: Sequence[Placed], published: PublishedState | None, catalogue: Catalogue
) -> list[Placed]:
    """Gives each of one tenant's new runs the folder of the last run that did the same work."""
    if any(item.contracted.component.submission for item in placed):
        # An experiment must not write to a published run's folder. All runs of a schedule have the same.
        return [
            item if item.contracted.type.lifecycle == "run" else replace(item, folder=_name(item))
            for item in placed
        ]
    runs = [item for item in placed if _has_folder(item.contracted.component, catalogue)]
    if not runs or published is None:
        return list(placed)
    earlier = _recorded(published, runs[0].tenant.name, runs, catalogue)
    folders = {
        _name(run): _folder_for(run.contracted.component, earlier.get(_name(run), ()), catalogue)
        for run in runs
    }
    return [replace(item, folder=folders.get(_name(item))) for item in placed]


def folder_records(
    manifests: Sequence[Manifest],
    placed: Sequence[Placed],
    sources: TenantSources,
    published: PublishedState | None,
    tenant: str,
    catalogue: Catalogue,
) -> tuple[Json, ...]:
    """Returns the new value of `TenantRelease.folders`. The runs that were published most recently come first."""
    earlier = _recorded(published, tenant, placed, catalogue) if published else {}
    new = {_name(item): item.folder or item.contracted.name for item in placed}
    runs = {run.component_name: run for run in manifests if run.lifecycle == "run" and run.objects}
    records = []
    for name, run in sorted(runs.items()):
        own = earlier.get(name, [])
        if run.component and _has_folder(run.component, catalogue):
            # The hash of a published run's work changes when the catalogue's `scheduling` does.
            last = own[0]["folder"] if own else run.name
            folder = new.get(name) or _folder_for(run.component, own, catalogue) or last
            latest = _record(run.component, folder, catalogue)
            own = [latest, *(record for record in own if record["work"] != latest["work"])]
        records += own[:_FOLDERS_KEPT]
    absent = [name for name in earlier if name not in runs]
    forgotten = set([name for name in absent if name not in sources.stopped][_REMOVED_KEPT:])
    return (*records, *(record for name in absent if name not in forgotten for record in earlier[name]))


def _recorded(
    published: PublishedState, tenant: str, placed: Sequence[Placed], catalogue: Catalogue
) -> _Records:
    """Returns a tenant's published records, and makes one for each run without any that `placed` replaces."""
    entry = published.release.tenant(tenant)
    records: _Records = {}
    for record in entry.folders:
        records.setdefault(record["component"], []).append(record)
    missing = {
        _name(item)
        for item in placed
        if _name(item) in entry.runs
        and _name(item) not in records
        and _has_folder(item.contracted.component, catalogue)
    }
    for run in _published_components(published, tenant) if missing else ():
        if run.name in missing and _has_folder(run, catalogue):
            records[run.name] = [_record(run, run.run_name, catalogue)]
    return records


def _folder_for(component: Component, records: Sequence[Json], catalogue: Catalogue) -> str | None:
    """Returns the recorded folder in which a component did the same work."""
    work = _work(component, catalogue)
    return next((record["folder"] for record in records if record["work"] == work), None)


def _published_components(published: PublishedState, tenant: str) -> Iterator[Component]:
    """Yields the sources of a tenant's published runs, for runs that were published before folders were recorded."""
    entry, env = published.release.tenant(tenant), published.release.environment
    names = {run.name for run in entry.runs.values()}
    state: PublishedState | None = published
    while state:
        yield from (
            found for found in components_in(state.sources, tenant, env).values() if found.run_name in names
        )
        # After a rollback, the runs are those of an earlier release.
        state = state.earlier() if state.release.tenant(tenant).runs_pinned_until else None


def _name(placed: Placed) -> str:
    return placed.contracted.component.name


def _has_folder(component: Component, catalogue: Catalogue) -> bool:
    """Returns whether a component is a run with a trait that uses a folder."""
    kind = catalogue.types.get(component.type)
    is_run = kind is not None and kind.chosen_by(component.parameters).lifecycle == "run"
    traits = filter(None, map(catalogue.traits.get, component.traits))
    return is_run and any(trait.folder_parameter for trait in traits)


def _record(component: Component, folder: str, catalogue: Catalogue) -> Json:
    for name, parameters in component.traits.items():
        if (trait := catalogue.traits.get(name)) and trait.folder_parameter:
            folder = str(parameters.get(trait.folder_parameter, folder))
    return {"component": component.name, "work": _work(component, catalogue), "folder": folder}


def _work(component: Component, catalogue: Catalogue) -> str:
    """Returns a hash of a component's spec, without the parameters and traits that only schedule it."""

    def without(parameters: Json, names: Sequence[str]) -> Json:
        return {name: value for name, value in parameters.items() if name not in names}

    traits = {}
    for name, parameters in component.traits.items():
        trait = catalogue.traits.get(name)
        if not (trait and trait.only_schedules):
            traits[name] = without(parameters, trait.scheduling if trait else ())
    kind = catalogue.types.get(component.type)
    parameters = without(component.parameters, kind.scheduling if kind else ())
    return replace(component, parameters=parameters, traits=traits).run_name.rpartition("-")[2]
