"""Finds what happens to runs, services, schedules and volumes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from gpuplane.compile.rollouts import Rollouts
from gpuplane.model.findings import listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import Workload
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json, dig
from gpuplane.release.plan.folders import folder_changes
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot

_Effect = tuple[str, str, bool]
"""The kind of consequence, its summary, and whether it is risky."""
_Obstacles = Callable[[], dict[tuple[str, str], str]]
_TO_SURGE = ". To borrow or preempt instead, set rollout: surge"


def component_changes(
    before: Snapshot, after: Snapshot, tenant: str, paths: Sequence[str], published: TenantRelease
) -> Iterator[Consequence]:
    """Yields what happens to each of a tenant's components whose file is among the changed `paths`."""
    old, new = _by_component(before, paths), _by_component(after, paths)
    stopped = {
        _hash(run): run.component_name
        for key, run in old.items()
        if run.lifecycle == "run" and key not in new
    }
    obstacles = cache(lambda: _obstacles(after, tenant))
    for key in sorted(old.keys() | new.keys(), key=lambda key: (key[0], key in new)):
        (name, lifecycle), was, now = key, old.get(key), new.get(key)
        if lifecycle == "run":
            kind, summary, risky = _run(before, after, was, now, stopped, published)
        elif lifecycle == "data":
            kind, summary, risky = _volume(was, now)
        elif all(manifest.is_schedule for manifest in (was, now) if manifest):
            kind, summary, risky = _schedule(before, after, was, now)
        else:
            kind, summary, risky = _service(before, after, was, now, obstacles)
        is_edited = before.run_names(tenant).get(name) != after.run_names(tenant).get(name, "")
        if not is_edited:
            what, colon, why = summary.partition(": ") if kind == "service-rolls" else (summary, "", "")
            summary = f"{what}, although its author changed nothing{colon}{why}"
        details = {"authorChanged": is_edited, "before": was and was.name, "after": now and now.name}
        if kind == "service-rolls":
            details["downtime"] = risky
        yield Consequence(kind, tenant, name, summary, risky, details)
        if now and kind in ("run-starts", "run-replaced"):
            renamed = old.get((stopped.get(_hash(now), ""), "run"))
            yield from folder_changes(after, was or renamed, now, published)


def _by_component(snapshot: Snapshot, paths: Sequence[str]) -> dict[tuple[str, str | None], Manifest]:
    """Returns manifests by component and lifecycle, since a run that becomes a service of the same name still stops."""
    return {(manifest.component_name, manifest.lifecycle): manifest for manifest in snapshot.manifests(paths)}


def _run(
    before: Snapshot,
    after: Snapshot,
    was: Manifest | None,
    now: Manifest | None,
    stopped: dict[str, str],
    published: TenantRelease,
) -> _Effect:
    """Describes what happens to a run. `stopped` has the components whose runs stop, by the run's hash."""
    if now is None:
        assert was
        return "run-stops", f"the run {was.name}{before.size(was)} stops, if it has not finished", True
    starts = f"{now.name}{after.size(now)}"
    if any(run.name == now.name for run in published.runs.values()):
        return "run-continues", f"the run {starts} is already published, and goes on", False
    if was is None and (renamed := stopped.get(_hash(now))):
        return "run-starts", f"{renamed} is renamed, so it runs again from the start as {starts}", True
    if was is None:
        return "run-starts", f"the run {starts} starts", False
    if was.name == now.name:
        summary = f"the run {starts} is not published yet, and will start with other manifests"
        return "run-changes", summary, False
    return "run-replaced", f"the run {was.name} stops and is replaced by {starts}", True


def _hash(run: Manifest) -> str:
    """Returns the hash in a run's name. It leaves out the component's name, so a renamed run keeps it."""
    return run.name.rpartition("-")[2]


def _volume(was: Manifest | None, now: Manifest | None) -> _Effect:
    def size(manifest: Manifest) -> str:
        sizes = [dig(claim, ("spec", "resources", "requests", "storage"), "") for claim in manifest.claims]
        return f" of {' and '.join(sizes)}" if sizes else ""

    if was is None:
        assert now
        return "volume-added", f"a volume{size(now)} is created", False
    if now is None or _location(was) != _location(now):
        summary = (
            f"the volume{size(was)} is left behind in {_location(was)[1]} with its data, "
            "and counts against the tenant's storage until it is deleted by hand"
        )
        return "volume-left-behind", summary, True
    change = "changes" if size(was) == size(now) else f"becomes a volume{size(now)}"
    return "volume-changes", f"the volume{size(was)} {change}", False


def _schedule(before: Snapshot, after: Snapshot, was: Manifest | None, now: Manifest | None) -> _Effect:
    """Describes what happens to a schedule. Its runs are not rendered, so one may be in progress at any time."""
    if was is None:
        assert now
        return "service-added", f"the schedule starts, with runs{after.size(now)}", False
    ends = "a run in progress stops"
    if now is None:
        return "service-removed", f"the schedule is removed, and {ends}", True
    runs = f"its next run is{after.size(now)}"
    if _location(was) != _location(now) or _by_kind_and_name(was).keys() - _by_kind_and_name(now).keys():
        return "service-changes", f"the schedule is replaced: {ends}, and {runs}", True
    return "service-changes", f"the schedule changes: a run in progress goes on, and {runs}", False


def _service(
    before: Snapshot, after: Snapshot, was: Manifest | None, now: Manifest | None, obstacles: _Obstacles
) -> _Effect:
    if was is None:
        assert now
        return "service-added", f"the service starts{after.size(now)}", False
    if now is None:
        return "service-removed", f"the service{before.size(was)} is removed", True
    old_size = before.size(was).removeprefix(" on ")
    new_size = after.size(now).removeprefix(" on ")
    resized = f", and goes from {old_size} to {new_size}" if old_size != new_size else ""
    if _location(was) != _location(now):
        location = "/".join(_location(now))
        return "service-rolls", f"the service moves to {location}, with downtime{resized}", True
    old, new = _by_kind_and_name(was), _by_kind_and_name(now)
    if old and old.keys().isdisjoint(new):
        return "service-rolls", f"the service's pods are all replaced at once, with downtime{resized}", True
    rolled = [new[key] for key in new if key in old and _templates(old[key]) != _templates(new[key])]
    if not rolled:
        return "service-changes", f"the service changes without a restart{resized}", False
    short = [workload for workload in rolled if not _strategy(workload, "rollingUpdate", "maxSurge")]
    down = [
        workload
        for workload in short
        if workload.min_replicas <= 1 or _strategy(workload, "type") == "Recreate"
    ]
    if short and after.platform.tenants[now.tenant or ""].held:
        return (
            "service-rolls",
            f"the service rolls, and loses each pod that stops: the tenant is held{resized}",
            True,
        )
    if not down:
        how = ", one replica short" if short else ""
        return "service-rolls", f"the service rolls without downtime{how}{resized}", False
    names = listing(workload.body["metadata"]["name"] for workload in down)
    which = f" for {names} alone" if len(down) < len(new) else ""
    reason = obstacles().get(_key(down[0]))
    # An existing claim renders nothing, so a snapshot does not have its access modes.
    if reason is None and (claims := down[0].claims):
        reason = f"one of its volumes is not known to be shareable: {listing(sorted(claims))}"
    reason = reason or "its strategy stops the old pod first"
    return "service-rolls", f"the service rolls with downtime{which}{resized}: {reason}", True


def _strategy(workload: Workload, *path: str) -> object:
    """Returns a field of a workload's rollout strategy, or None."""
    return dig(workload.body, (*workload.kind.rollout, *path)) if workload.kind.rollout else None


def _obstacles(after: Snapshot, tenant: str) -> dict[tuple[str, str], str]:
    """Says why each of a tenant's services does not surge, by kind and name."""
    assert after.cohort
    declared = after.declared(tenant)
    manifests = [
        replace(found, component=declared.get(found.component_name)) for found in after.components(tenant)
    ]
    return {
        _key(rollout.workload): rollout.obstacle + (_TO_SURGE if rollout.can_choose else "")
        for rollout in Rollouts(manifests, after.platform.tenants[tenant], after.cohort, after.catalogue)
        if rollout.obstacle
    }


def _key(workload: Workload) -> tuple[str, str]:
    return workload.kind.kind, workload.body["metadata"]["name"]


def _by_kind_and_name(manifest: Manifest) -> dict[tuple[str, str], Workload]:
    return {_key(work): work for work in manifest.workloads}


def _templates(workload: Workload) -> list[Json]:
    return [pods.template for pods in workload.pod_sets]


def _location(manifest: Manifest) -> tuple[str, str]:
    """Returns the cluster and the namespace."""
    return manifest.cluster or "", manifest.objects[0]["metadata"]["namespace"]
