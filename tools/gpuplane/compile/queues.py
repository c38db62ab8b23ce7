"""Renders Kueue's objects: an environment's flavors, cohorts and priority classes, and a tenant's queues."""

from collections.abc import Mapping, Sequence

from gpuplane.compile.flavors import flavor_objects, shared_object
from gpuplane.compile.objects import new_object, tenant_object
from gpuplane.model import labels
from gpuplane.model.clouds.provisioning import provisioning_class
from gpuplane.model.manifests import Manifest, shared_folder
from gpuplane.model.objects import KUEUE
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Quota, Settings, Tenant
from gpuplane.model.quantities import canonical
from gpuplane.model.values import Json


def queues_path(cluster: str) -> str:
    return f"{shared_folder(cluster)}/queues.yaml"


def shared_manifest(env: Environment, cluster: Cluster, platform: Platform, settings: Settings) -> Manifest:
    """Returns the file with an environment's flavors, cohorts and priority classes in one cluster."""
    objects = [
        body for name in cluster.nodes for body in flavor_objects(platform.hardware[name], env, cluster)
    ]
    spare = {name: Quota(amounts, None, None, False) for name, amounts in env.spare.items()}
    objects.append(shared_object(env, "Cohort", _cohort(env, None), spec=_quotas(spare, env, cluster)))
    for department in platform.departments.values():
        spec = {
            "parentName": _cohort(env, department.parent),
            **_weight(department.weight),
            **_quotas(department.quota.get(env.name, {}), env, cluster),
        }
        objects.append(shared_object(env, "Cohort", _cohort(env, department.name), spec=spec))
    for name, value in sorted(settings.priorities.items()):
        objects.append(shared_object(env, "WorkloadPriorityClass", env.scoped(name), value=value))
    return Manifest(env.name, cluster.name, queues_path(cluster.name), objects, env.origin)


def tenant_queues(
    tenant: Tenant, env: Environment, cluster: Cluster, queue: Sequence[Hardware]
) -> list[Json]:
    """Returns a tenant's ClusterQueue and LocalQueue. `queue` is the hardware that it may use in this cluster."""
    name, namespace = tenant.cluster_queue(env.name), tenant.namespace(env.name)
    checks = [
        {"name": env.scoped(hardware.name), "onFlavors": [env.flavor(hardware.name)]}
        for hardware in queue
        if provisioning_class(hardware, cluster)
    ]
    spec = {
        "cohortName": _cohort(env, tenant.department),
        "namespaceSelector": {"matchLabels": {labels.NAMESPACE_NAME: namespace}},
        "queueingStrategy": tenant.queueing,
        # By Kueue's default, an owner would wait for its borrowers. No priority lets a borrower preempt another tenant.
        "preemption": {
            "reclaimWithinCohort": "Any",
            "borrowWithinCohort": {"policy": "Never"},
            "withinClusterQueue": "LowerPriority",
        },
        "stopPolicy": "Hold" if tenant.held else "None",
        **_weight(tenant.weight),
        **({"admissionChecksStrategy": {"admissionChecks": checks}} if checks else {}),
        **_quotas(tenant.quota[env.name], env, cluster),
    }
    local = tenant.local_queue(env.name)
    return [
        new_object(KUEUE, "ClusterQueue", name, labels=labels.for_tenant(tenant, env.name), spec=spec),
        tenant_object(tenant, env.name, KUEUE, "LocalQueue", local, spec={"clusterQueue": name}),
    ]


def _cohort(env: Environment, department: str | None) -> str:
    return env.scoped(department or "gpuplane")


def _weight(weight: int | None) -> Json:
    return {"fairSharing": {"weight": canonical("weight", weight)}} if weight else {}


def _quotas(listed: Mapping[str, Quota], env: Environment, cluster: Cluster) -> Json:
    """Returns the `resourceGroups` of a queue or cohort.

    All hardware has CPUs, and Kueue allows a resource in only one group, so there is one group for all.
    """
    quotas = {name: quota for name, quota in listed.items() if name in cluster.nodes}
    covered = sorted({resource for quota in quotas.values() for resource in quota.guarantee})

    def limits(quota: Quota, resource: str) -> Json:
        fields = {"nominalQuota": quota.guarantee, "borrowingLimit": quota.borrow, "lendingLimit": quota.lend}
        return {"name": resource} | {
            field: canonical(resource, amounts.get(resource, 0))
            for field, amounts in fields.items()
            if amounts is not None
        }

    flavors = [
        {"name": env.flavor(name), "resources": [limits(quota, resource) for resource in covered]}
        for name, quota in quotas.items()
    ]
    return {"resourceGroups": [{"coveredResources": covered, "flavors": flavors}]} if quotas else {}
