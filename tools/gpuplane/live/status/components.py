"""Compares the components that one tenant should have in a cluster with those that it has."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from gpuplane.live.objects import name_of, true_condition
from gpuplane.live.status import usage
from gpuplane.live.status.commands import commands
from gpuplane.live.status.history import with_history
from gpuplane.live.status.parts import Parts, parts_by_name, parts_of_run
from gpuplane.live.status.phases import PhaseFinder, runs_among
from gpuplane.live.status.pods import is_alive
from gpuplane.live.status.queue import Queue
from gpuplane.live.status.quotas import QuotaUsage
from gpuplane.live.status.reclaim import reclaimable
from gpuplane.live.status.results import ComponentStatus, Live, State, TenantStatus, UncountedPod
from gpuplane.live.status.room import Room
from gpuplane.live.status.trials import has_trials
from gpuplane.live.uncounted import uncounted_pods
from gpuplane.load.components import load_text
from gpuplane.load.overlay import OverlayTree
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.platform import Cluster, Platform, Tenant
from gpuplane.model.pods import containers, pod_requests, pod_templates, workloads
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json, dig


def main_objects(objects: Sequence[Json], catalogue: Catalogue) -> list[Json]:
    """Returns the objects that show how a component is doing: those with pods if it has any, and otherwise all."""
    return [body for body in objects if (kind := catalogue.kind_of(body)) and kind.is_queued] or list(objects)


def tenant_status(
    tenant: Tenant,
    cluster: Cluster,
    expected: Sequence[Manifest],
    parameters: Mapping[str, Json],
    live: Live,
    quota_usage: QuotaUsage,
    room: Room,
    catalogue: Catalogue,
    kubectl: Sequence[str],
    now: datetime,
    each_run: bool = False,
) -> TenantStatus:
    """Returns the status of a tenant's quotas and components in one cluster.

    `parameters` has what the authors of runs with trials wrote, by run. `kubectl` is the start of a command that
    reaches the cluster. With `each_run`, a schedule's runs get statuses of their own too.
    """
    env, platform, found = quota_usage.env, quota_usage.platform, parts_by_name(live)
    namespace, queue = tenant.namespace(env.name), Queue(tenant, quota_usage, live, found)
    manifests = {manifest.name: manifest for manifest in expected}
    borrowing = set(reclaimable(tenant, env, live.workloads))
    scheduled = {
        f"/{name_of(run)}": parts_of_run(parts, run)
        for parts in (found.values() if each_run else ())
        if not runs_among(parts.objects, catalogue)
        for run in runs_among(parts.children, catalogue)
    }
    statuses = []
    for name in manifests.keys() | found.keys() | scheduled.keys():
        manifest, parts = manifests.get(name), found.get(name) or scheduled.get(name)
        if parts and parts.submitted_by:
            # Its parts, such as a Service, say nothing of how it is doing.
            if not (runs := runs_among(parts.objects, catalogue)):
                continue
            parts = replace(parts, objects=runs)
        wanted = main_objects(manifest.objects, catalogue) if manifest else []
        sample = (wanted or (parts.objects if parts else []))[0]
        is_own_run = parts and (parts.submitted_by or name in scheduled)
        hardware = platform.hardware.get(labels.of(sample, labels.HARDWARE))
        resource = (hardware.resource if hardware else None) or ""
        status = ComponentStatus(
            tenant.name,
            name_of(sample) if parts and parts.submitted_by else labels.of(sample, labels.COMPONENT),
            name_of(sample) if is_own_run else name,
            labels.of(sample, labels.TYPE),
            cluster.name,
            namespace,
            expected=manifest is not None,
            state=State("not-synced", "absent", "it is in git, and not in the cluster yet"),
            hardware=hardware.name if hardware else None,
            wanted=sum(work.least.get(resource, 0) for work in manifest.workloads) / UNIT if manifest else 0,
        )
        if parts:
            rendered, written = (
                manifest.objects if manifest else (),
                parameters.get(name) or _submitted_with(sample),
            )
            finder = PhaseFinder(catalogue, queue, live.warnings, parts, hardware, rendered, written)
            state = _unless_unsynced(finder.state(), wanted, parts, catalogue)
            current = [work for work in parts.workloads if not true_condition(work, "Finished")]
            borrows = any(name_of(workload) in borrowing for workload in current)
            if hardware and current and _may_wait_for_nodes(state):
                work = current[-1]
                guaranteed = not borrows if usage.has_quota(work) else queue.has_room(work, hardware)
                own = list(filter(is_alive, parts.pods)) if len(current) == 1 else []
                state = room.explain(state, work, own, hardware, guaranteed)
            state = with_history(
                state, finder.history, bool(finder.runs(parts.objects + parts.children)), now
            )
            status = replace(status, state=state, runs=finder.runs(parts.objects), reclaimable=borrows)
            status = replace(status, history=finder.history, tracks=finder.tracks)
            status = replace(status, objects=parts.objects, pods=parts.pods, workloads=parts.workloads)
            status = replace(status, submitted_by=parts.submitted_by, is_scheduled=name in scheduled)
            status = _with_size(status, catalogue, resource)
            status = _with_usage(status, parts, queue, resource, now)
            price = hardware.price_per_hour if hardware else None
            kind = catalogue.types.get(status.type)
            shown = list(filter(is_alive, parts.pods)) or (parts.pods if status.is_over else [])
            status = replace(
                status,
                cost=None if price is None or status.gpu_hours is None else status.gpu_hours * price,
                nodes=sorted({node for pod in shown if (node := dig(pod, ("spec", "nodeName")))}),
                commands=commands(
                    [*kubectl, "-n", namespace], parts.pods, kind.reach if kind else (), finder.history.cause
                ),
            )
        statuses.append(status)
    offered = platform.queue_hardware(tenant, env, cluster)
    quotas = [quota_usage.status(tenant, hardware.name, queue.body) for hardware in offered]
    uncounted = list(_uncounted(live, platform, cluster, [*kubectl, "-n", namespace]))
    return TenantStatus(tenant.name, quotas, statuses, uncounted)


def _submitted_with(run: Json) -> Json:
    """Returns what the author of a submitted sweep wrote."""
    if not (has_trials(run) and (source := labels.annotation(run, labels.SOURCE))):
        return {}
    tree, env = OverlayTree(None, {"source": source.encode()}), labels.of(run, labels.ENVIRONMENT)
    found, _ = load_text(tree, "source", labels.of(run, labels.PROJECT), env)
    parameters = found[0].parameters if found else {}
    # Anyone who submits can write that annotation, and no contract has checked it.
    grid = parameters.get("grid")
    is_grid = isinstance(grid, dict) and all(isinstance(values, list) and values for values in grid.values())
    return {"grid": grid} if is_grid and "trials" not in parameters else {}


def _with_size(status: ComponentStatus, catalogue: Catalogue, resource: str) -> ComponentStatus:
    """Adds the pods and GPUs that its runs ask for."""
    pod_sets = [
        (pods.count, pods.requests) for work in workloads(status.runs, catalogue) for pods in work.pod_sets
    ]
    pod_sets += [(1, pod_requests(run["spec"])) for run in status.runs if run["kind"] == "Pod"]
    # Only Kueue counts claimed GPUs, and pods that another object describes.
    counted = [usage.requested(work).get(resource, 0) for work in status.workloads if status.runs]
    size = sum(counted) or sum(count * requests.get(resource, 0) for count, requests in pod_sets)
    return replace(status, size=size / UNIT, pod_count=sum(count for count, _ in pod_sets))


def _may_wait_for_nodes(state: State) -> bool:
    """Kueue explains only the first of several similar Workloads, so one that is in line may lack nodes too."""
    return state.phase in ("queued", "starting") and state.reason in ("no-room", "in-line")


def _uncounted(
    live: Live, platform: Platform, cluster: Cluster, kubectl: Sequence[str]
) -> Iterator[UncountedPod]:
    """Yields the pods that no Workload counts, except those that are ending anyway."""
    for pod in uncounted_pods(live.pods, live.workloads):
        if not is_being_deleted(pod):
            hardware = platform.hardware.get(labels.of(pod, labels.HARDWARE))
            yield UncountedPod(
                name_of(pod),
                labels.of(pod, labels.COMPONENT),
                cluster.name,
                pod["spec"]["nodeName"],
                pod_requests(pod["spec"]).get((hardware and hardware.resource) or "", 0) / UNIT,
                shlex.join([*kubectl, "delete", "pod", name_of(pod)]),
            )


def _unless_unsynced(state: State, wanted: Sequence[Json], parts: Parts, catalogue: Catalogue) -> State:
    """Returns `state`, or "not-synced" if a wanted object is missing from the cluster or has another image there."""
    live = {(body["kind"], name_of(body)): body for body in parts.objects}
    for body in wanted:
        kind, name = body["kind"], name_of(body)
        if (kind, name) not in live:
            return State("not-synced", "absent", f"its {kind} {name} is not in the cluster yet")
        if not _images(body, catalogue) <= _images(live[kind, name], catalogue):
            return State("not-synced", "outdated", f"the cluster has another image, which is {state.phase}")
    return state


def _images(body: Json, catalogue: Catalogue) -> set[str]:
    """Returns the images of an object's pods. A run gets none, because its name already identifies its version."""
    kind = catalogue.kind_of(body)
    templates = pod_templates(body, kind) if kind and not kind.is_run else ()
    specs = (template["spec"] for template, _, _ in templates)
    return {container.get("image", "") for spec in specs for container in containers(spec)}


def _with_usage(
    status: ComponentStatus, parts: Parts, queue: Queue, resource: str, now: datetime
) -> ComponentStatus:
    """Adds the GPUs, the GPU hours, the place in the queue and the preemptions, from the component's Workloads."""
    if not parts.workloads:
        return replace(status, wanted=0) if status.is_over or status.state.phase == "idle" else status
    until = status.state.since if status.is_over and status.state.since else now
    seconds = sum(
        usage.requested(workload).get(resource, 0) * usage.admitted_seconds(workload, until)
        for workload in parts.workloads
    )
    current = [] if status.is_over else parts.workloads
    waiting = list(filter(usage.is_waiting, current))
    in_use = sum(usage.reserved(workload).get(resource, 0) for workload in current)
    wanted = in_use + sum(usage.requested(workload).get(resource, 0) for workload in waiting)
    places = [(position, ahead) for position, ahead in map(queue.place, waiting) if position]
    position, behind = min(places) if places else (None, [])
    return replace(
        status,
        gpus=in_use / UNIT,
        wanted=wanted / UNIT,
        gpu_hours=seconds / UNIT / 3600 if resource else None,
        waiting=bool(waiting),
        position=position,
        behind=behind,
        preemptions=sum(map(usage.preemptions, parts.workloads)),
    )
