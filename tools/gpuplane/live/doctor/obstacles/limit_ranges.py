"""Applies a namespace's LimitRanges to pods.

This imitates Kubernetes' plugin/pkg/admission/limitranger/admission.go. Kueue sets the same defaults before it admits
a workload, in pkg/workload/resources.go.
"""

from collections.abc import Iterator
from copy import deepcopy

from gpuplane.live.doctor.obstacles.amounts import amounts_at, larger_requests, pod_limits
from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings
from gpuplane.model.objects import title
from gpuplane.model.pods import container_requests, containers, pod_requests
from gpuplane.model.quantities import UNIT, Resources, readable
from gpuplane.model.values import Json, dig, ensure


def limit_obstacles(sample: Sample, pod: Json, around: Surroundings) -> tuple[Json, list[Obstacle]]:
    """Returns the pod with the LimitRanges' defaults, and what those and their bounds do to it."""
    found: list[Obstacle] = []
    for limit_range in around.limit_ranges:
        before, pod = pod, _with_defaults(pod, limit_range)
        cause, help = title(limit_range), "remove that default from it, or delete it"
        found += _added_limits(cause, sample, before, pod)
        found += larger_requests(cause, help, sample, before, pod, around, counted=True)
    for limit_range in around.limit_ranges:
        for item in _items(limit_range, "Container"):
            for container in containers(pod):
                limits = amounts_at(container, "resources", "limits")
                what = f"the container {container['name']}"
                found += _bounds(limit_range, item, sample, what, container_requests(container), limits)
        for item in _items(limit_range, "Pod"):
            requests = pod_requests(pod | {"overhead": {}})
            found += _bounds(limit_range, item, sample, "a pod", requests, pod_limits(pod))
    return pod, found


def _items(limit_range: Json, kind: str) -> list[Json]:
    return [item for item in dig(limit_range, ("spec", "limits"), ()) if item.get("type") == kind]


def _with_defaults(pod: Json, limit_range: Json) -> Json:
    """Returns a copy of a pod, with a LimitRange's defaults.

    A LimitRange in a file has not had its own defaults yet: see `SetDefaults_LimitRangeItem` in Kubernetes'
    pkg/apis/core/v1/defaults.go.
    """
    pod = deepcopy(pod)
    for item in _items(limit_range, "Container"):
        limits = dig(item, ("max",), {}) | dig(item, ("default",), {})
        requests = dig(item, ("min",), {}) | limits | dig(item, ("defaultRequest",), {})
        for container in containers(pod):
            own = ensure(container, "resources")
            own["requests"] = requests | dig(own, ("limits",), {}) | dig(own, ("requests",), {})
            own["limits"] = limits | dig(own, ("limits",), {})
    return pod


def _added_limits(cause: str, sample: Sample, before: Json, after: Json) -> Iterator[Obstacle]:
    for old, new in zip(containers(before), containers(after), strict=True):
        had, requests = amounts_at(old, "resources", "limits"), container_requests(new)
        for resource, limit in amounts_at(new, "resources", "limits").items():
            if resource in had:
                continue
            effect = f"gives {sample.title} a default {resource} limit of {readable(resource, limit)}"
            help = f"remove its default and max for {resource}, or delete it. The queue already limits the tenant"
            if blocks := requests.get(resource, 0) > limit:
                request = readable(resource, requests[resource])
                effect += f", below its request of {request}, so its pods never start"
            yield Obstacle(cause, f"default limit of {resource}", effect, help, sample, blocks)


def _bounds(
    limit_range: Json, item: Json, sample: Sample, what: str, requests: Resources, limits: Resources
) -> Iterator[Obstacle]:
    """Yields an obstacle for each bound that a container or a whole pod is outside."""
    for field in ("min", "max", "maxLimitRequestRatio"):
        for resource, bound in amounts_at(item, field).items():
            request, limit = requests.get(resource, 0), limits.get(resource)
            if field == "min":
                has = request < bound and f"requests {readable(resource, request)}"
            elif limit is None:
                has = "has no limit"
            elif field == "max":
                has = max(request, limit) > bound and f"has {readable(resource, max(request, limit))}"
            else:
                pair = f"requests {readable(resource, request)} with a limit of {readable(resource, limit)}"
                has = limit * UNIT > bound * request and pair
            if has:
                shown = readable(resource if field in ("min", "max") else "", bound)
                effect = f"refuses {sample.title}: its {field} for {resource} is {shown}, and {what} {has}"
                help = f"remove its {field} for {resource}, or delete it"
                yield Obstacle(title(limit_range), f"{field} of {resource}", effect, help, sample)
