"""Chooses each service's rollout strategy, by the room in its tenant's guarantee."""

from collections.abc import Sequence
from contextlib import suppress

from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.quantities import less, shortfall
from gpuplane.model.values import dig, ensure


def choose_rollouts(manifests: Sequence[Manifest], tenant: Tenant, env: str) -> None:
    """Sets the rollout strategy of one tenant's services in one environment, where none is given.

    A new pod starts beside the old one only if the guarantee has room for it with every run going and every service
    at its maximum. Otherwise it would wait for the GPUs of the pod that it replaces, or preempt a run.
    """
    # A field of the wrong type ends this step. The schema check comes next, and refuses the object that has it.
    with suppress(TypeError):
        _choose(manifests, tenant, env)


def _choose(manifests: Sequence[Manifest], tenant: Tenant, env: str) -> None:
    room = {name: quota.guarantee for name, quota in tenant.quota.get(env, {}).items()}
    workloads = [(manifest, workload) for manifest in manifests for workload in manifest.workloads]
    for _, workload in workloads:
        room[workload.hardware] = less(room.get(workload.hardware, {}), workload.most)
    single_node = {name for manifest in manifests for name in manifest.single_node_claims}
    for manifest, workload in workloads:
        path = workload.kind.rollout
        if not path or manifest.published is not None or dig(workload.body, path, {}) != {}:
            continue
        if not shortfall(workload.replica, room[workload.hardware]) and not workload.claims & single_node:
            room[workload.hardware] = less(room[workload.hardware], workload.replica)
            strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        elif workload.max_replicas > 1:
            strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
        else:
            # Unlike a rolling update, this waits until the old pod has released its quota.
            strategy = {"type": "Recreate"}
        ensure(workload.body, *path).update(strategy)
