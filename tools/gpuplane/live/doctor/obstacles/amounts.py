"""Reads a pod's requests and limits, and judges a change to them."""

from collections.abc import Iterator

from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings
from gpuplane.model.pods import containers, pod_requests
from gpuplane.model.quantities import Resources, parse, readable, shortfall
from gpuplane.model.values import Json, dig


def amounts_at(body: Json, *path: str) -> Resources:
    return {name: parse(text) for name, text in dig(body, path, {}).items()}


def pod_limits(pod: Json) -> Resources:
    """Returns a pod's peak limits. A container without a limit adds nothing."""

    def only_limits(container: Json) -> Json:
        return container | {"resources": {"limits": dig(container, ("resources", "limits"), {})}}

    return pod_requests(
        {key: list(map(only_limits, pod.get(key) or ())) for key in ("containers", "initContainers")}
    )


def lacking(pod: Json, resource: str, side: str) -> str | None:
    """Returns the name of a container that does not give a resource on one side. A limit is also a request."""
    sides = {side, "limits"}
    for container in containers(pod):
        if not any(resource in dig(container, ("resources", own), {}) for own in sides):
            return str(container["name"])
    return None


def nodes_for(sample: Sample, around: Surroundings) -> list[Json]:
    wanted = sample.hardware.node_labels.items()
    return [node for node in around.nodes if wanted <= dig(node, ("metadata", "labels"), {}).items()]


def larger_requests(
    cause: str, help: str, sample: Sample, before: Json, after: Json, around: Surroundings, *, counted: bool
) -> Iterator[Obstacle]:
    """Yields an obstacle for each resource of which a changed pod requests more. `counted` says if Kueue sees that."""
    old, nodes = pod_requests(before), nodes_for(sample, around)
    for resource, amount in pod_requests(after).items():
        if (added := amount - old.get(resource, 0)) <= 0:
            continue
        effect = f"adds a request for {readable(resource, added)} of {resource} to {sample.title}"
        sizes = [amounts_at(node, "status", "allocatable") for node in nodes]
        room = sample.most.get(resource, 0) - sample.workload.replica.get(resource, 0)
        blocks = True
        if counted and added > room and not _is_outside_quota(resource, sample, around):
            effect += ". Its queue has no quota for that, so Kueue never admits it"
        elif sizes and all(shortfall({resource: amount}, size) for size in sizes):
            effect += ", which then fits on no node"
        else:
            effect += ", which the gate does not count" if counted else ", which Kueue does not count"
            blocks = False
        yield Obstacle(cause, f"request for {resource}", effect, help, sample, blocks)


def _is_outside_quota(resource: str, sample: Sample, around: Surroundings) -> bool:
    return resource not in sample.most and resource.startswith(around.outside_quota)
