"""Finds the runs that a change leaves in place, and names them in consequences."""

from gpuplane.model.manifests import Manifest
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot


def is_batch(manifest: Manifest) -> bool:
    """Returns whether a component is a run, or a schedule that may have a run in progress."""
    return bool(manifest.workloads) and (manifest.lifecycle == "run" or manifest.is_schedule)


def lasting_runs(before: Snapshot, after: Snapshot, tenant: str, published: TenantRelease) -> list[Manifest]:
    """Lists a tenant's runs and schedules that exist before a change and still do after it."""
    paths = {run.path(tenant) for run in published.runs.values()}
    return [
        manifest
        for manifest in after.components(tenant)
        if is_batch(manifest) and (manifest.path in before.files or manifest.path in paths)
    ]


def about_run(kind: str, run: Manifest, text: str, details: Json, *, risky: bool = True) -> Consequence:
    """Makes a consequence whose summary is the run's name followed by `text`."""
    subject = "the run" if run.lifecycle == "run" else "a run of"
    summary = f"{subject} {run.name} {text}"
    return Consequence(kind, run.tenant, run.component_name, summary, risky, {"run": run.name} | details)
