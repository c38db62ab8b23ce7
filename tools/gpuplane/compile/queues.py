"""Kueue's objects: an environment's flavors, cohort and priority classes, and a tenant's queues."""

from collections.abc import Mapping

from gpuplane.model import labels
from gpuplane.model.manifests import Manifest, shared_folder
from gpuplane.model.platform import Cluster, Environment, Platform, Quota, Settings, Tenant
from gpuplane.model.quantities import canonical
from gpuplane.model.values import Json

API_VERSION = "kueue.x-k8s.io/v1beta2"


def shared_manifest(env: Environment, cluster: Cluster, platform: Platform, settings: Settings) -> Manifest:
    def named(kind: str, name: str, **fields: object) -> Json:
        metadata = {"name": name, "labels": labels.for_environment(env.name)}
        return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, **fields}

    objects = []
    for name in cluster.nodes:
        hardware = platform.hardware[name]
        spec = {"nodeLabels": hardware.node_labels} | (
            {"nodeTaints": hardware.taints} if hardware.taints else {}
        )
        objects.append(named("ResourceFlavor", env.scoped(name), spec=spec))
    spare = {
        name: Quota(amounts, None, None, False)
        for name, amounts in env.spare.items()
        if name in cluster.nodes
    }
    objects.append(
        named("Cohort", _cohort(env), spec={"resourceGroups": _groups(spare, env)} if spare else {})
    )
    for name, value in sorted(settings.priorities.items()):
        objects.append(named("WorkloadPriorityClass", env.scoped(name), value=value))
    return Manifest(env.name, cluster.name, f"{shared_folder(cluster.name)}/queues.yaml", objects, env.origin)


def tenant_queues(tenant: Tenant, env: Environment, cluster: Cluster) -> list[Json]:
    own, namespace = labels.for_tenant(tenant, env.name), tenant.namespace(env.name)
    quotas = {name: quota for name, quota in tenant.quota[env.name].items() if name in cluster.nodes}
    return [
        {
            "apiVersion": API_VERSION,
            "kind": "ClusterQueue",
            "metadata": {"name": tenant.cluster_queue(env.name), "labels": own},
            "spec": {
                "cohortName": _cohort(env),
                "namespaceSelector": {"matchLabels": {labels.NAMESPACE_NAME: namespace}},
                "queueingStrategy": "BestEffortFIFO",
                # By default an owner waits for its borrowers. No priority lets a borrower preempt another tenant.
                "preemption": {
                    "reclaimWithinCohort": "Any",
                    "borrowWithinCohort": {"policy": "Never"},
                    "withinClusterQueue": "LowerPriority",
                },
                "stopPolicy": "Hold" if tenant.held else "None",
                "resourceGroups": _groups(quotas, env),
            },
        },
        {
            "apiVersion": API_VERSION,
            "kind": "LocalQueue",
            "metadata": {"name": tenant.local_queue, "namespace": namespace, "labels": own},
            "spec": {"clusterQueue": tenant.cluster_queue(env.name)},
        },
    ]


def _cohort(env: Environment) -> str:
    return env.scoped("gpuplane")


def _groups(quotas: Mapping[str, Quota], env: Environment) -> list[Json]:
    """Every hardware has CPUs, and a resource may be in only one group, so there is one group for all."""
    covered = sorted({resource for quota in quotas.values() for resource in quota.guarantee})

    def limits(quota: Quota, resource: str) -> Json:
        amounts = {
            "nominalQuota": quota.guarantee,
            "borrowingLimit": quota.borrow,
            "lendingLimit": quota.lend,
        }
        stated = {
            field: canonical(resource, each.get(resource, 0))
            for field, each in amounts.items()
            if each is not None
        }
        return {"name": resource, **stated}

    flavors = [
        {"name": env.scoped(name), "resources": [limits(quota, resource) for resource in covered]}
        for name, quota in quotas.items()
    ]
    return [{"coveredResources": covered, "flavors": flavors}]
