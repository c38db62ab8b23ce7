"""Finds what happens to runs, services, schedules and volumes."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import Workload
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json, dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot

_Effect = tuple[str, str, bool]
"""The kind of consequence, its summary, and whether it is risky."""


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
    for key in sorted(old.keys() | new.keys(), key=lambda key: (key[0], key in new)):
        (name, lifecycle), was, now = key, old.get(key), new.get(key)
        if lifecycle == "run":
            kind, summary, risky = _run(before, after, was, now, stopped, published)
        elif lifecycle == "data":
            kind, summary, risky = _volume(was, now)
        elif all(manifest.is_schedule for manifest in (was, now) if manifest):
            kind, summary, risky = _schedule(before, after, was, now)
        else:
            kind, summary, risky = _service(before, after, was, now)
        is_edited = before.run_names(tenant).get(name) != after.run_names(tenant).get(name)
        if not is_edited:
            summary += ", although its author changed nothing"
        details = {"authorChanged": is_edited, "before": was and was.name, "after": now and now.name}
        if kind == "service-rolls":
            details["downtime"] = risky
        yield Consequence(kind, tenant, name, summary, risky, details)
        if was and now and (count := _replicas_lost(was, now)):
            summary = f"it drops from {count} replicas to one until its new autoscaler acts, and the others start anew"
            yield Consequence("service-dips", tenant, name, summary, True, {"authorChanged": is_edited})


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


def _service(before: Snapshot, after: Snapshot, was: Manifest | None, now: Manifest | None) -> _Effect:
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
    if not down:
        how = ", one replica short" if short else ""
        return "service-rolls", f"the service rolls without downtime{how}{resized}", False
    names = listing(workload.body["metadata"]["name"] for workload in down)
    which = f" for {names} alone" if len(down) < len(new) else ""
    reason = "its old pod must go before the new one can start"
    return "service-rolls", f"the service rolls with downtime{which}: {reason}{resized}", True


def _strategy(workload: Workload, *path: str) -> object:
    """Returns a field of a workload's rollout strategy, or None."""
    return dig(workload.body, (*workload.kind.rollout, *path)) if workload.kind.rollout else None


def _replicas_lost(was: Manifest, now: Manifest) -> int | None:
    """Returns the old number of replicas, if it was above one and an autoscaler takes over.

    The number is then no longer rendered, so it falls back to the API server's default of one.
    """
    old = _by_kind_and_name(was)
    for key, workload in _by_kind_and_name(now).items():
        path = workload.kind.replicas or ()
        is_scaled = path and workload.max_replicas > 1 and dig(workload.body, path) is None
        if is_scaled and key in old and (count := dig(old[key].body, path, 1)) > 1:
            return int(count)
    return None


def _by_kind_and_name(manifest: Manifest) -> dict[tuple[str, str], Workload]:
    return {(work.kind.kind, work.body["metadata"]["name"]): work for work in manifest.workloads}


def _templates(workload: Workload) -> list[Json]:
    return [pods.template for pods in workload.pod_sets]


def _location(manifest: Manifest) -> tuple[str, str]:
    """Returns the cluster and the namespace."""
    return manifest.cluster or "", manifest.objects[0]["metadata"]["namespace"]
