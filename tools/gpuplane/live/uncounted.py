"""Finds pods that hold a place on a node while Kueue counts no quota for them.

Kueue frees a run's quota when the run is deleted, whether or not its pods go with it: see `finalize` in its
`pkg/controller/jobframework/reconciler.go`.
"""

from collections.abc import Iterable, Iterator

from gpuplane.model import labels
from gpuplane.model.objects import condition
from gpuplane.model.values import Json, dig

_WORKLOAD = "kueue.x-k8s.io/workload"
_PREBUILT = "kueue.x-k8s.io/prebuilt-workload-name"

_Link = tuple[str, ...]
"""Something that a Workload has in common with its pods: what it is, and its value."""


def uncounted_pods(pods: Iterable[Json], workloads: Iterable[Json]) -> list[Json]:
    """Returns those pods of components that have a node and have not ended, and that no Workload with quota counts.

    The objects may be of any number of namespaces. The result includes pods that are being deleted: after any
    preemption or delete, they hold their node for their grace period. `is_being_deleted` tells them from the
    others, which nothing will end.
    """
    counted = {link for workload in workloads if _has_quota(workload) for link in _workload_links(workload)}
    return [pod for pod in pods if _holds_a_node(pod) and counted.isdisjoint(_pod_links(pod))]


def _has_quota(workload: Json) -> bool:
    reserved, finished = (condition(workload, kind).get("status") for kind in ("QuotaReserved", "Finished"))
    return reserved == "True" and finished != "True"


def _holds_a_node(pod: Json) -> bool:
    has_ended = dig(pod, ("status", "phase")) in ("Succeeded", "Failed")
    return bool(labels.of(pod, labels.COMPONENT) and pod["spec"].get("nodeName") and not has_ended)


def _workload_links(workload: Json) -> Iterator[_Link]:
    metadata = workload["metadata"]
    owners = metadata.get("ownerReferences", ())
    yield "workload", metadata["namespace"], metadata["name"]
    yield from (("owner", owner["uid"]) for owner in owners)
    # A Job owns its pods itself. Other kinds may make them through objects that are not read here.
    if any(owner["kind"] not in ("Job", "Pod") for owner in owners):
        for pod_set in workload["spec"]["podSets"]:
            yield "name", metadata["namespace"], labels.of(pod_set["template"], labels.NAME)


def _pod_links(pod: Json) -> Iterator[_Link]:
    metadata = pod["metadata"]
    yield "owner", metadata["uid"]
    # An orphan still names its Workload, which by now counts the pod that replaced it.
    if not (owners := metadata.get("ownerReferences")):
        return
    yield from (("owner", owner["uid"]) for owner in owners)
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    # Kueue names the Workload only while its feature TopologyAwareScheduling is on, as it is by default.
    if workload := marks.get(_WORKLOAD) or marks.get(_PREBUILT):
        yield "workload", metadata["namespace"], workload
    elif name := labels.of(pod, labels.NAME):
        yield "name", metadata["namespace"], name
