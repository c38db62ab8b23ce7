"""Groups a namespace's live objects by the component that they belong to."""

from collections import defaultdict
from dataclasses import dataclass, field

from gpuplane.live.objects import age_order, name_of, owners
from gpuplane.live.status.results import Live
from gpuplane.model import labels
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.submitted import is_submitted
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
        """Returns what users call it. Many submitted runs may have the same template, so each goes by its name."""
        if self.submitted_by:
            return name_of(self.objects[0])
        return labels.of(self.objects[0], labels.COMPONENT) if self.objects else ""

    @property
    def submitted_by(self) -> str | None:
        return _sender(self.objects[0]) if self.objects else None


def _sender(body: Json) -> str | None:
    return (labels.annotation(body, labels.SUBMITTED_BY) or None) if is_submitted(body) else None


def parts_by_name(live: Live) -> dict[str, Parts]:
    """Returns each component's live objects, by the name that its objects are given."""
    found: dict[str, Parts] = defaultdict(Parts)
    by_uid = {}
    # A pod that was submitted is a run of its own.
    for body in sorted([*live.objects, *filter(_sender, live.pods)], key=age_order):
        if name := labels.of(body, labels.NAME):
            parts = by_uid[body["metadata"]["uid"]] = found[name]
            (parts.children if owners(body) and not _sender(body) else parts.objects).append(body)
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


def parts_of_run(parts: Parts, run: Json) -> Parts:
    """Returns what belongs to one of a schedule's runs."""
    pods, workloads = (
        [body for body in some if run["metadata"]["uid"] in owners(body)]
        for some in (parts.pods, parts.workloads)
    )
    return Parts([run], [], pods, workloads)
