"""Chooses the folder in which a run keeps its files, such as checkpoints.

A folder has the name of the first run that used it. A later run of the component takes it over if their specs differ
only in what the catalogue lists under `scheduling`. `release.yaml` records each folder, also while its run is stopped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.load.components import TenantSources, components_in
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Component, Placed
from gpuplane.model.manifests import Manifest
from gpuplane.model.release import PublishedState, TenantRelease
from gpuplane.model.values import Json

_REMOVED_KEPT = 10
"""For how many removed runs a tenant's folders stay recorded, so that a revert finds them again."""


def with_folders(
    placed: Sequence[Placed], published: PublishedState | None, catalogue: Catalogue
) -> list[Placed]:
    """Gives each of one tenant's new runs the folder of the run before it, if both do the same work."""
    runs = [item for item in placed if _has_folder(item.contracted.component, catalogue)]
    if not runs or published is None:
        return list(placed)
    tenant = runs[0].tenant.name
    entry = published.release.tenant(tenant)
    records = {record["component"]: record for record in entry.folders}
    if any(name in entry.runs and name not in records for name in map(_name, runs)):
        earlier = _published_components(published, tenant)
        records = {run.name: _record(run, run.run_name, catalogue) for run in earlier} | records
    folders = {
        _name(run): record["folder"]
        for run in runs
        if (record := records.get(_name(run)))
        and record["work"] == _work(run.contracted.component, catalogue)
    }
    return [replace(item, folder=folders.get(_name(item))) for item in placed]


def folder_records(
    manifests: Sequence[Manifest],
    placed: Sequence[Placed],
    sources: TenantSources,
    entry: TenantRelease,
    catalogue: Catalogue,
) -> tuple[Json, ...]:
    """Returns the new value of `TenantRelease.folders`. The runs that were published most recently come first."""
    earlier = {record["component"]: record for record in entry.folders}
    new = {_name(item): item.folder or item.contracted.name for item in placed}
    runs = {run.component_name: run for run in manifests if run.lifecycle == "run" and run.objects}
    records = []
    for name, run in sorted(runs.items()):
        if run.component and _has_folder(run.component, catalogue):
            folder = new.get(name) or earlier.get(name, {}).get("folder", run.name)
            records.append(_record(run.component, folder, catalogue))
        elif name in earlier and name not in new:
            records.append(earlier[name])
    absent = [name for name in earlier if name not in runs]
    forgotten = set([name for name in absent if name not in sources.stopped][_REMOVED_KEPT:])
    return (*records, *(earlier[name] for name in absent if name not in forgotten))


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
