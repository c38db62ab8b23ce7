"""Chooses each service's rollout strategy, by the room in its tenant's guarantee."""

from collections.abc import Sequence
from contextlib import suppress

from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import Resources, less, shortfall
from gpuplane.model.values import Json, dig, ensure


def choose_rollouts(manifests: Sequence[Manifest], tenant: Tenant, env: str) -> None:
    """Sets the rollout strategy of one tenant's services in one environment, where none is given.

    A new pod starts beside the old one only if the guarantee has room for it with every run going and every service
    at its maximum. Otherwise it would wait for the GPUs of the pod that it replaces, or preempt a run.
    """
    room = {name: quota.guarantee for name, quota in tenant.quota.get(env, {}).items()}
    workloads = [(manifest, workload) for manifest in manifests for workload in manifest.workloads]
    for _, workload in workloads:
        room[workload.hardware] = less(room.get(workload.hardware, {}), workload.most)
    # An object with a field of the wrong type is passed over. The schema check comes next, and refuses it.
    single_node: set[str] = set()
    for manifest in manifests:
        with suppress(TypeError):
            single_node.update(manifest.single_node_claims)
    for manifest, workload in workloads:
        path = workload.kind.rollout
        if path and manifest.published is None and dig(workload.body, path, {}) == {}:
            with suppress(TypeError, AttributeError):
                ensure(workload.body, *path).update(_strategy(workload, room, single_node))


def _strategy(workload: Workload, room: dict[str, Resources], single_node: set[str]) -> Json:
    """Returns a workload's strategy. One that starts a new pod first takes that pod's place out of `room`."""
    if not shortfall(workload.replica, room[workload.hardware]) and not workload.claims & single_node:
        room[workload.hardware] = less(room[workload.hardware], workload.replica)
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    if workload.max_replicas > 1:
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    # Unlike a rolling update, this waits until the old pod has released its quota.
    return {"type": "Recreate"}
