"""Tells the versions of a service apart, such as a canary and its stable version."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.live.objects import name_of, owners
from gpuplane.live.status.parts import Parts
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.pods import pod_templates
from gpuplane.model.values import Json, dig

_TRACK = "gpuplane.dev/track"


def by_track(parts: Parts, catalogue: Catalogue) -> Iterator[tuple[str, str, Parts]]:
    """Yields the name, image and live objects of each track."""
    for body in parts.objects:
        kind = catalogue.kind_of(body)
        template = next((found for found, _, _ in pod_templates(body, kind)), {}) if kind else {}
        if track := labels.of(template, _TRACK):
            pods = [pod for pod in parts.pods if labels.of(pod, _TRACK) == track]
            uids = {item["metadata"]["uid"] for item in (body, *pods)}
            workloads = [workload for workload in parts.workloads if uids.intersection(owners(workload))]
            children = [child for child in parts.children if uids.intersection(owners(child))]
            own = replace(parts, objects=[body], children=children, pods=pods, workloads=workloads)
            yield track, template["spec"]["containers"][0].get("image", ""), own


def weight_of(server: Json, rendered: Sequence[Json]) -> float | None:
    """Returns the percentage of requests that a rendered route sends to a server, if it divides them."""
    for route in (body for body in rendered if body["kind"] == "HTTPRoute"):
        backends = dig(route, ("spec", "rules", 0, "backendRefs"), ())
        weights: dict[str, int] = {backend["name"]: backend.get("weight", 1) for backend in backends}
        total = sum(weights.values())
        if len(weights) > 1 and name_of(server) in weights and total:
            return 100 * weights[name_of(server)] / total
    return None
