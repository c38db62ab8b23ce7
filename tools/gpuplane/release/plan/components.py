"""What happens to runs, services and volumes."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import Workload
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json, dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.sides import Side


def component_changes(
    before: Side, after: Side, tenant: str, paths: Sequence[str], running: TenantRelease
) -> Iterator[Consequence]:
    old, new = _by_component(before, paths), _by_component(after, paths)
    # The hash leaves out the component's name, so a renamed run keeps it.
    stopped = {
        each.name.rpartition("-")[2]: key[0]
        for key, each in old.items()
        if key[1] == "run" and key not in new
    }
    for key in sorted(old.keys() | new.keys(), key=lambda key: (key[0], key in new)):
        name, was, now = key[0], old.get(key), new.get(key)
        if key[1] == "run":
            kind, summary, risky = _run(before, after, was, now, stopped, running)
        elif key[1] == "data":
            kind, summary, risky = _data(was, now)
        elif all(each.is_schedule for each in (was, now) if each):
            kind, summary, risky = _schedule(before, after, was, now)
        else:
            kind, summary, risky = _service(before, after, was, now)
        sources = [side.written(tenant).get(name) for side in (before, after)]
        authored = len({each and each.run_name for each in sources}) > 1
        if not authored:
            summary += ", although its author changed nothing"
        details = {"authorChanged": authored, "before": was and was.name, "after": now and now.name}
        if kind == "service-rolls":
            details["downtime"] = risky
        yield Consequence(kind, tenant, name, summary, risky, details)
        if was and now and (count := _count_lost(was, now)):
            summary = f"it drops from {count} replicas to one until its new autoscaler acts, and the others start anew"
            yield Consequence("service-dips", tenant, name, summary, True, {"authorChanged": authored})


def _by_component(side: Side, paths: Sequence[str]) -> dict[tuple[str, str | None], Manifest]:
    """With its lifecycle, since a run that becomes a service of the same name still stops."""
    manifests = (side.manifest(path) for path in paths if path in side.files)
    return {(each.component_name, each.lifecycle): each for each in manifests}


def _run(
    before: Side,
    after: Side,
    was: Manifest | None,
    now: Manifest | None,
    stopped: dict[str, str],
    running: TenantRelease,
) -> tuple[str, str, bool]:
    if now is None:
        assert was
        summary = f"the run {was.name}{before.size(was.workloads)} stops, if it has not finished"
        return "run-stops", summary, True
    starts = f"{now.name}{after.size(now.workloads)}"
    if any(run.name == now.name for run in running.runs.values()):
        return "run-continues", f"the run {starts} is already published, and goes on", False
    if was is None and (renamed := stopped.get(now.name.rpartition("-")[2])):
        return "run-starts", f"it is {renamed} renamed, and runs again from the start as {starts}", True
    if was is None:
        return "run-starts", f"the run {starts} starts", False
    if was.name == now.name:
        summary = f"the run {starts} is not published yet, and will start with other manifests"
        return "run-changes", summary, False
    return "run-replaced", f"the run {was.name} stops and is replaced by {starts}", True


def _data(was: Manifest | None, now: Manifest | None) -> tuple[str, str, bool]:
    def size(manifest: Manifest) -> str:
        sizes = [dig(claim, ("spec", "resources", "requests", "storage"), "") for claim in manifest.claims]
        return f" of {' and '.join(sizes)}" if sizes else ""

    if was is None:
        assert now
        return "volume-added", f"a volume{size(now)} is made", False
    if now is None or _home(was) != _home(now):
        summary = (
            f"the volume{size(was)} is left behind in {_home(was)[1]} with its data, "
            "and counts against the tenant's storage until it is deleted by hand"
        )
        return "volume-left-behind", summary, True
    change = "changes" if size(was) == size(now) else f"becomes one{size(now)}"
    return "volume-changes", f"the volume{size(was)} {change}", False


def _schedule(before: Side, after: Side, was: Manifest | None, now: Manifest | None) -> tuple[str, str, bool]:
    """Its runs are not rendered, so any of them may be in progress."""
    if was is None:
        assert now
        return "service-added", f"the schedule starts, with runs{after.size(now.workloads)}", False
    ends = "a run in progress stops"
    if now is None:
        return "service-removed", f"the schedule is removed, and {ends}", True
    runs = f"its next run is{after.size(now.workloads)}"
    if _home(was) != _home(now) or _by_identity(was).keys() - _by_identity(now).keys():
        return "service-changes", f"the schedule is replaced: {ends}, and {runs}", True
    return "service-changes", f"the schedule changes: a run in progress goes on, and {runs}", False


def _service(before: Side, after: Side, was: Manifest | None, now: Manifest | None) -> tuple[str, str, bool]:
    if was is None:
        assert now
        return "service-added", f"the service starts{after.size(now.workloads)}", False
    if now is None:
        return "service-removed", f"the service{before.size(was.workloads)} is removed", True
    old_size = before.size(was.workloads).removeprefix(" on ")
    new_size = after.size(now.workloads).removeprefix(" on ")
    resized = f", and goes from {old_size} to {new_size}" if old_size != new_size else ""
    if _home(was) != _home(now):
        return "service-rolls", f"the service moves to {'/'.join(_home(now))}, with downtime{resized}", True
    old, new = _by_identity(was), _by_identity(now)
    if old and old.keys().isdisjoint(new):
        return "service-rolls", f"the service's pods are all replaced at once, with downtime{resized}", True
    rolled = [each for key, each in new.items() if key in old and _templates(old[key]) != _templates(each)]
    if not rolled:
        return "service-changes", f"the service changes without a restart{resized}", False
    short = [each for each in rolled if not dig(_strategy(each), ("rollingUpdate", "maxSurge"))]
    down = [each for each in short if each.min_replicas <= 1 or _strategy(each).get("type") == "Recreate"]
    if not down:
        how = ", one replica short" if short else ""
        return "service-rolls", f"the service rolls without downtime{how}{resized}", False
    part = (
        f" for {listing(each.body['metadata']['name'] for each in down)} alone"
        if len(down) < len(new)
        else ""
    )
    reason = "its old pod must go before the new one can start"
    return "service-rolls", f"the service rolls with downtime{part}: {reason}{resized}", True


def _strategy(workload: Workload) -> Json:
    strategy: Json = dig(workload.body, workload.kind.rollout, {}) if workload.kind.rollout else {}
    return strategy


def _count_lost(was: Manifest, now: Manifest) -> int | None:
    """A count that leaves git for an autoscaler falls back to the API server's default, which is one."""
    old = _by_identity(was)
    for key, each in _by_identity(now).items():
        path = each.kind.replicas or ()
        is_scaled = path and each.max_replicas > 1 and dig(each.body, path) is None
        if is_scaled and key in old and (count := dig(old[key].body, path, 1)) > 1:
            return int(count)
    return None


def _by_identity(manifest: Manifest) -> dict[tuple[str, str], Workload]:
    return {(each.kind.kind, each.body["metadata"]["name"]): each for each in manifest.workloads}


def _templates(workload: Workload) -> list[Json]:
    return [pods.template for pods in workload.pod_sets]


def _home(manifest: Manifest) -> tuple[str, str]:
    return manifest.cluster or "", manifest.objects[0]["metadata"]["namespace"]
