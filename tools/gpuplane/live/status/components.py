"""Holding what one tenant should have in a cluster against what it has."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gpuplane.live.status import usage
from gpuplane.live.status.commands import commands
from gpuplane.live.status.parts import Parts, sort_out
from gpuplane.live.status.phases import Judge
from gpuplane.live.status.pods import is_alive
from gpuplane.live.status.queue import Queue
from gpuplane.live.status.quotas import Ledger
from gpuplane.live.status.results import ComponentStatus, Live, State, TenantStatus
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Tenant
from gpuplane.model.pods import containers, pod_templates
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json, dig


def telling(objects: Sequence[Json], catalogue: Catalogue) -> list[Json]:
    """Those of a component's objects that say how it is doing: the ones with pods, if it has any."""
    return [body for body in objects if (kind := catalogue.kind_of(body)) and kind.is_queued] or list(objects)


def tenant_status(
    tenant: Tenant,
    cluster: Cluster,
    expected: Sequence[Manifest],
    live: Live,
    ledger: Ledger,
    catalogue: Catalogue,
    kubectl: Sequence[str],
    now: datetime,
) -> TenantStatus:
    """`kubectl` is the start of a command that reaches the cluster."""
    env, platform, found = ledger.env, ledger.platform, sort_out(live)
    namespace, queue = tenant.namespace(env.name), Queue(tenant, ledger, live, found)
    manifests = {each.name: each for each in expected}
    statuses = []
    for name in manifests.keys() | found.keys():
        manifest, parts = manifests.get(name), found.get(name)
        wanted = telling(manifest.objects, catalogue) if manifest else []
        sample = (wanted or found[name].objects)[0]
        hardware = platform.hardware.get(labels.of(sample, labels.HARDWARE))
        resource = (hardware.resource if hardware else None) or ""
        status = ComponentStatus(
            tenant.name,
            labels.of(sample, labels.COMPONENT),
            name,
            labels.of(sample, labels.TYPE),
            cluster.name,
            namespace,
            expected=manifest is not None,
            state=State("not-synced", "absent", "it is in git, and not in the cluster yet"),
            hardware=hardware.name if hardware else None,
            wanted=sum(each.least.get(resource, 0) for each in manifest.workloads) / UNIT if manifest else 0,
        )
        if parts:
            judge = Judge(catalogue, queue, live.warnings, parts, hardware)
            state = _against(judge.state(), wanted, parts, catalogue)
            status = replace(status, state=state, runs=judge.runs(parts.objects))
            status = _with_usage(status, parts, queue, resource, now)
            price = hardware.price_per_hour if hardware else None
            kind = catalogue.types.get(status.type)
            shown = list(filter(is_alive, parts.pods)) or (parts.pods if status.is_over else [])
            status = replace(
                status,
                cost=None if price is None or status.gpu_hours is None else status.gpu_hours * price,
                nodes=sorted({node for pod in shown if (node := dig(pod, ("spec", "nodeName")))}),
                commands=commands([*kubectl, "-n", namespace], parts.pods, kind.reach if kind else ()),
            )
        statuses.append(status)
    quotas = [
        ledger.status(tenant, each.name, queue.body) for each in platform.queue_hardware(tenant, env, cluster)
    ]
    return TenantStatus(tenant.name, quotas, statuses)


def _against(state: State, wanted: Sequence[Json], parts: Parts, catalogue: Catalogue) -> State:
    there = {(body["kind"], body["metadata"]["name"]): body for body in parts.objects}
    for body in wanted:
        kind, name = body["kind"], body["metadata"]["name"]
        if (kind, name) not in there:
            return State("not-synced", "absent", f"its {kind} {name} is not in the cluster yet")
        if not _images(body, catalogue) <= _images(there[kind, name], catalogue):
            return State("not-synced", "outdated", f"the cluster has another image, which is {state.phase}")
    return state


def _images(body: Json, catalogue: Catalogue) -> set[str]:
    """None for a run, whose name already tells its version."""
    kind = catalogue.kind_of(body)
    templates = pod_templates(body, kind) if kind and not kind.is_run else ()
    return {each.get("image", "") for template, _, _ in templates for each in containers(template["spec"])}


def _with_usage(
    status: ComponentStatus, parts: Parts, queue: Queue, resource: str, now: datetime
) -> ComponentStatus:
    if not parts.workloads:
        return replace(status, wanted=0) if status.is_over or status.state.phase == "idle" else status
    until = status.state.since if status.is_over and status.state.since else now
    seconds = sum(
        usage.requested(each).get(resource, 0) * usage.admitted_seconds(each, until)
        for each in parts.workloads
    )
    waiting = [] if status.is_over else list(filter(usage.is_waiting, parts.workloads))
    held = 0 if status.is_over else sum(usage.held(each).get(resource, 0) for each in parts.workloads)
    wanted = held + sum(usage.requested(each).get(resource, 0) for each in waiting)
    places = [(position, ahead) for position, ahead in map(queue.place, waiting) if position]
    position, behind = min(places) if places else (None, [])
    return replace(
        status,
        gpus=held / UNIT,
        wanted=wanted / UNIT,
        gpu_hours=seconds / UNIT / 3600 if resource else None,
        waiting=bool(waiting),
        position=position,
        behind=behind,
        preemptions=sum(map(usage.preemptions, parts.workloads)),
    )
