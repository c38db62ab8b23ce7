"""Groups a namespace's live objects by the component that they belong to."""

from collections import defaultdict
from dataclasses import dataclass, field

from gpuplane.live.objects import age_order, owners
from gpuplane.live.status.results import Live
from gpuplane.model import labels
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.values import Json


@dataclass
class Parts:
    """The live objects of one component. Each list has the oldest first."""

    objects: list[Json] = field(default_factory=list)
    """The objects that were rendered."""
    children: list[Json] = field(default_factory=list)
    """The objects that a controller made, such as a schedule's Jobs."""
    pods: list[Json] = field(default_factory=list)
    workloads: list[Json] = field(default_factory=list)

    @property
    def component(self) -> str:
        return labels.of(self.objects[0], labels.COMPONENT) if self.objects else ""


def parts_by_name(live: Live) -> dict[str, Parts]:
    """Returns each component's live objects, by the name that its objects are given."""
    found: dict[str, Parts] = defaultdict(Parts)
    by_uid = {}
    for body in sorted(live.objects, key=age_order):
        if name := labels.of(body, labels.NAME):
            parts = by_uid[body["metadata"]["uid"]] = found[name]
            (parts.children if owners(body) else parts.objects).append(body)
    for pod in sorted(live.pods, key=age_order):
        parts = found[labels.of(pod, labels.NAME)]
        # A run that is started again has the same name, and the pods of the last one may still be there.
        is_current = parts.objects and age_order(pod)[0] >= age_order(parts.objects[0])[0]
        if is_current and not is_being_deleted(pod):
            by_uid[pod["metadata"]["uid"]] = parts
            parts.pods.append(pod)
    for workload in sorted(live.workloads, key=age_order):
        if owner := next(filter(by_uid.__contains__, owners(workload)), None):
            by_uid[owner].workloads.append(workload)
    return {name: parts for name, parts in found.items() if parts.objects}
