"""Checks that nothing in the tenants' namespaces refuses or changes their pods."""

from collections.abc import Iterator
from dataclasses import replace

from gpuplane.cluster.client import in_parallel
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.live.doctor import runtimes
from gpuplane.live.doctor.obstacles.dry_run import DryRun
from gpuplane.live.doctor.obstacles.find import find_obstacles
from gpuplane.live.doctor.obstacles.results import Obstacle, Surroundings, TenantPods
from gpuplane.live.doctor.subject import Results, Subject
from gpuplane.live.objects import name_of
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.values import Json, dig


def admitted(subject: Subject) -> Results:
    """Applies each namespace's objects to its tenant's pods, and makes a dry run of them."""
    tenants, forbidden = subject.tenants(), list[ForbiddenError]()
    yield from _unknown(subject)
    if wrong := _with_wrong_runtime(subject):
        yield f"pods on {listing(wrong)} are tried once their RuntimeClass is as declared"
    present = [
        replace(pods, samples=[sample for sample in pods.samples if sample.hardware.pool not in wrong])
        for pods in tenants
        if name_of(pods.namespace) in subject.namespaces
    ]
    if not present:
        return
    ranges, quotas = (_by_namespace(subject, kind) for kind in ("LimitRange", "ResourceQuota"))
    nodes, outside = subject.nodes, _outside_quota(subject)

    def examined(pods: TenantPods) -> list[Obstacle]:
        name = name_of(pods.namespace)
        around = Surroundings(
            subject.namespaces[name], ranges.get(name, ()), quotas.get(name, ()), nodes, outside
        )
        try:
            return find_obstacles(pods, around, DryRun(subject.client, around))
        except ForbiddenError as error:
            forbidden.append(error)
            return find_obstacles(pods, around)

    for pods, obstacles in zip(present, in_parallel(examined, present), strict=True):
        yield from (_finding(subject, pods, obstacle) for obstacle in obstacles)
    if forbidden:
        detail = min(error.detail for error in forbidden)
        raise ForbiddenError(
            detail, f"without a dry run, admission policies and webhooks are unknown: {detail}"
        )


def _unknown(subject: Subject) -> Iterator[str]:
    """Yields the reasons for which some pods are not checked."""
    tenants = subject.tenants()
    broken = [f"{pods.tenant.name}/{name}" for pods in tenants for name in pods.unrendered]
    if broken := [*sorted(subject.platform.other_folders), *broken]:
        yield f"these have errors, so their pods are not known. Run gpuplane check: {listing(broken, 5)}"
    if absent := [name for pods in tenants if (name := name_of(pods.namespace)) not in subject.namespaces]:
        yield f"these namespaces do not exist yet. Run doctor again after the first sync: {listing(absent, 5)}"


def _with_wrong_runtime(subject: Subject) -> list[str]:
    """Lists the Hardware whose RuntimeClass has a finding of its own, which every dry run would repeat."""
    try:
        return [pool.name for pool in subject.pools if runtimes.problems(subject, pool)]
    except ForbiddenError:
        return []


def _by_namespace(subject: Subject, kind: str) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for body in subject.objects("v1", kind):
        found.setdefault(body["metadata"]["namespace"], []).append(body)
    return found


def _outside_quota(subject: Subject) -> tuple[str, ...]:
    try:
        resources = dig(subject.kueue.settings, ("resources",))
    except ForbiddenError:
        return ()  # The check of Kueue's settings reports the missing right.
    if dig(resources, ("quotaCheckStrategy",)) == "IgnoreUndeclared":
        return ("",)
    return tuple(dig(resources, ("excludeResourcePrefixes",), ()))


def _finding(subject: Subject, pods: TenantPods, obstacle: Obstacle) -> Finding:
    """Makes an error of what blocks a component, and a warning of all else."""
    sample, message = obstacle.sample, f"{obstacle.cause} {obstacle.effect}"
    place = sample.origin if sample else pods.tenant.origin.at("spec", "quota", subject.env.name, on_key=True)
    rule = rules.POD_REFUSED if obstacle.blocks else rules.POD_CHANGED
    is_error = obstacle.blocks and sample is not None and not sample.is_example
    return Finding(rule, message, place, obstacle.help, "error" if is_error else "warning")
