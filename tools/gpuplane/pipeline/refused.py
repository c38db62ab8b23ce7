"""Decides what a tenant keeps when the gate refuses its components."""

from dataclasses import replace

from gpuplane.load.published import PublishedWorkloads
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import refused_tenants
from gpuplane.model.manifests import PLACEHOLDER, place_of, workloads_folder
from gpuplane.model.release import PublishedState
from gpuplane.pipeline.replicas import ignore_published_replicas
from gpuplane.pipeline.results import Build, Publishable


def publishable(
    result: Build, env: str, published: PublishedState | None, catalogue: Catalogue
) -> Publishable:
    """Returns a build's output, in which a refused tenant keeps its published components where it has a namespace."""
    refused = refused_tenants(result.findings, env)
    files, entries = {}, dict(result.entries.get(env, {}))
    for path, content in result.files.get(env, {}).items():
        _, tenant, is_component = place_of(path)
        if not (is_component and tenant in refused) or path.endswith(PLACEHOLDER):
            files[path] = content
    if published is None:
        return Publishable(files, entries, refused)
    for name in refused & entries.keys():
        workloads = PublishedWorkloads(published, name, catalogue)
        for path, content in workloads.files.items():
            if f"{workloads_folder(place_of(path)[0] or '', name)}/{PLACEHOLDER}" in files:
                files[path] = content
        ignore_published_replicas(files, name, workloads, catalogue)
        runs = {key: run for key, run in workloads.entry.runs.items() if run.path(name) in files}
        entries[name] = replace(workloads.entry, namespaces=entries[name].namespaces, runs=runs)
    return Publishable(files, entries, refused)
