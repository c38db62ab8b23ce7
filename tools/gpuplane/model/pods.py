"""Finds the pods in rendered objects, and counts their requests as Kueue does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue, FieldPath, Kind
from gpuplane.model.devices import claimed
from gpuplane.model.findings import KeyPath
from gpuplane.model.quantities import Resources, parse, times, total
from gpuplane.model.values import Json, describe, dig, dotted


@dataclass(frozen=True)
class PodSet:
    """A number of pods with the same template."""

    template: Json
    path: KeyPath
    count: int
    requests: Resources
    """The requests of one pod."""

    @property
    def claims(self) -> dict[str, str]:
        """Returns the name of each PersistentVolumeClaim that it mounts, by the name of the pod's volume."""
        return {
            dig(volume, ("name",)): name
            for volume in dig(self.template, ("spec", "volumes"), ())
            if (name := dig(volume, ("persistentVolumeClaim", "claimName")))
        }


@dataclass(frozen=True)
class Workload:
    """An object that runs pods. Kueue admits the pod sets of one replica together."""

    body: Json
    kind: Kind
    pod_sets: Sequence[PodSet]
    min_replicas: int
    max_replicas: int

    @property
    def hardware(self) -> str:
        return labels.of(self.body, labels.HARDWARE)

    @property
    def replica(self) -> Resources:
        """Returns the requests of all the pods of one replica."""
        return total(times(pod_set.requests, pod_set.count) for pod_set in self.pod_sets)

    @property
    def least(self) -> Resources:
        """Returns the requests at the fewest replicas."""
        return times(self.replica, self.min_replicas)

    @property
    def most(self) -> Resources:
        """Returns the requests at the most replicas."""
        return times(self.replica, self.max_replicas)

    def fits_on(self, node: Resources, nodes: int, replicas: int) -> bool:
        """Returns whether that many empty nodes hold each of its pod sets, at that many replicas."""
        return all(
            pods.count * replicas <= nodes * (node.get(name, 0) // amount)
            for pods in self.pod_sets
            for name, amount in pods.requests.items()
            if amount > 0
        )

    @property
    def claims(self) -> set[str]:
        """Returns the names of the PersistentVolumeClaims that its pods mount."""
        return {name for pods in self.pod_sets for name in pods.claims.values()}


def pod_templates(body: Json, kind: Kind) -> Iterator[tuple[Json, KeyPath, int]]:
    """Yields each pod template, with its path and the number of its pods that run at once in one replica."""
    for paths in kind.pods:
        for place, group in _groups(body, paths.each):
            if (template := dig(group, paths.template)) is None:
                continue
            *others, last = [
                _count(body, path[1:]) if path[0] == "$" else _count(group, path) for path in paths.count
            ] or [1]
            if paths.at_most:
                last = min(last, _count(group, paths.at_most, last))
            count = math.prod(others) * last
            if paths.less_one_for and dig(group, paths.less_one_for) is not None:
                count = max(0, count - 1)
            whole = {"metadata": template, "spec": template} if paths.inline else template
            yield whole, (*place, *paths.template), count


def _groups(body: Json, path: FieldPath | None) -> list[tuple[KeyPath, Json]]:
    if path is None:
        return [((), body)]
    found = dig(body, path, ())
    items = found.items() if isinstance(found, dict) else enumerate(found)
    return [((*path, key), item) for key, item in items]


def _count(group: Json, path: FieldPath, default: int = 1) -> int:
    """Reads a count, and raises ValueError unless it is 0 or more. A negative count would make room in a quota."""
    count = dig(group, path, default)
    if type(count) is not int or count < 0:
        raise ValueError(f"{dotted(path)} must be a whole number from 0 up, not {describe(count)}")
    return count


def containers(pod: Json) -> list[Json]:
    """Lists a pod's init containers, and then its other containers."""
    return [*(pod.get("initContainers") or ()), *(pod.get("containers") or ())]


def container_requests(container: Json) -> Resources:
    """Returns a container's requests. Where a request is missing, the limit counts."""
    given = {**dig(container, ("resources", "limits"), {}), **dig(container, ("resources", "requests"), {})}
    return {name: amount for name, quantity in given.items() if (amount := parse(quantity))}


def pod_requests(pod: Json) -> Resources:
    """Returns a pod's peak requests and overhead. Init containers run one by one, beside the sidecars before them.

    This imitates `PodRequests` in k8s.io/component-helpers/resource/helpers.go, which Kueue calls.
    """
    sidecars: Resources = {}
    phases = []
    for container in pod.get("initContainers") or ():
        phases.append(total((sidecars, container_requests(container))))
        if container.get("restartPolicy") == "Always":
            sidecars = phases[-1]
    peak = total((sidecars, *map(container_requests, pod.get("containers") or ())))
    for phase in (*phases, container_requests(pod)):
        peak |= {name: amount for name, amount in phase.items() if amount > peak.get(name, 0)}
    overhead = {name: amount for name, text in dig(pod, ("overhead",), {}).items() if (amount := parse(text))}
    return total((peak, overhead)) if overhead else peak


def workloads(objects: Sequence[Json], catalogue: Catalogue) -> list[Workload]:
    """Lists those of a component's objects that run pods, each with the range of replicas that it can scale to."""
    known = [(body, kind) for body in objects if (kind := catalogue.kind_of(body))]
    ranges = {}
    for body, kind in known:
        if paths := kind.scales:
            own = {"kind": kind.kind, "name": body["metadata"]["name"]}
            target, least = dig(body, paths.target, {}) if paths.target else own, _count(body, paths.min)
            most = _count(body, paths.max, least)
            ranges[target.get("kind", "Deployment"), target.get("name")] = least, most
    found = []
    for body, kind in known:
        if kind.pods:
            fixed = _count(body, kind.replicas) if kind.replicas else 1
            least, most = ranges.get((kind.kind, body["metadata"]["name"]), (fixed, fixed))
            pod_sets = []
            for template, path, count in pod_templates(body, kind):
                requests = total((pod_requests(template["spec"]), claimed(template["spec"], objects)))
                pod_sets.append(PodSet(template, path, count, requests))
            found.append(Workload(body, kind, pod_sets, least, most))
    return found
