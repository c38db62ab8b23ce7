"""Checks the whole platform: Kueue must be able to distinguish the flavors, and the nodes must cover the quotas."""

from collections.abc import Iterator

from gpuplane.gate.clouds.autoscaling import check_boot_time
from gpuplane.gate.clouds.openshift import check_red_hat_kueue
from gpuplane.gate.hardware import check_cluster, check_weights
from gpuplane.model import flavors, rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Cluster, Department, Hardware, Platform, Tenant
from gpuplane.model.quantities import Resources, readable, shortfall, times, total

# Kueue's limits, from apis/kueue/v1beta2/clusterqueue_types.go and pkg/webhooks/clusterqueue_webhook.go.
MAX_FLAVORS = 64
MAX_FLAVOR_RESOURCES = 512


def check_capacity(platform: Platform) -> Iterator[Finding]:
    """Checks each cluster's hardware and guarantees, and the weight and size of each queue."""
    owners: list[Tenant | Department] = [*platform.tenants.values(), *platform.departments.values()]
    for cluster in platform.clusters.values():
        present = [platform.hardware[name] for name in cluster.nodes]
        yield from check_cluster(cluster, present, platform)
        yield from check_boot_time(cluster)
        yield from check_red_hat_kueue(cluster, present)
        for hardware in present:
            yield from _check_distinct(hardware, present, cluster)
            yield from _check_guarantees(hardware, cluster, platform)
    yield from check_weights(platform)
    for owner in owners:
        for env, quotas in owner.quota.items():
            resources = {resource for quota in quotas.values() for resource in quota.guarantee}
            if len(quotas) > MAX_FLAVORS or len(quotas) * len(resources) > MAX_FLAVOR_RESOURCES:
                message = (
                    f"a queue can have at most {MAX_FLAVORS} kinds of hardware, "
                    f"and {MAX_FLAVOR_RESOURCES} quotas of their resources"
                )
                place = owner.origin.at("spec", "quota", env)
                yield Finding(rules.QUEUE_TOO_LARGE, message, place, envs=(env,))


def guarantees(hardware: str, cluster: Cluster, platform: Platform) -> dict[str, dict[str, Resources]]:
    """Returns the guarantees of one hardware in one cluster, by environment and then by tenant or department.

    An environment's spare capacity is under the empty name.
    """
    cohorts = (Cohort(platform, platform.environments[name]) for name in platform.users_of(cluster))
    return {
        cohort.env.name: {name: quota.guarantee for name, quota in cohort.quotas(hardware).items()}
        | {f"department {name}": cohort.limits(name, hardware).guarantee for name in platform.departments}
        | {"": cohort.env.spare.get(hardware, {})}
        for cohort in cohorts
    }


def _check_distinct(hardware: Hardware, present: list[Hardware], cluster: Cluster) -> Iterator[Finding]:
    """Refuses hardware whose pods Kueue could charge to another flavor. Two with equal labels get one finding."""
    other = flavors.exclusions(hardware, present)
    if isinstance(other, Hardware) and (
        other.node_labels != hardware.node_labels or other.name > hardware.name
    ):
        message = (
            f"Kueue could charge {hardware.name} pods to {other.name}: "
            f"their nodeLabels can match the same nodes in {cluster.name}"
        )
        help = "give both a label with the same key and different values"
        place = other.origin.at("spec", "nodeLabels", on_key=True)
        yield Finding(rules.AMBIGUOUS_FLAVOR, message, place, help)


def _check_guarantees(hardware: Hardware, cluster: Cluster, platform: Platform) -> Iterator[Finding]:
    """Refuses guarantees that exceed the nodes, and warns if they exceed only the available nodes."""
    by_env = guarantees(hardware.name, cluster, platform)
    wanted = total(amounts for by_owner in by_env.values() for amounts in by_owner.values())
    nodes = cluster.nodes[hardware.name]
    usable = nodes - cluster.unavailable.get(hardware.name, 0)
    for count, field in ((nodes, "nodes"), (usable, "unavailable")):
        if resource := shortfall(wanted, times(hardware.node, count)):
            fatal = field == "nodes"
            message = (
                f"guarantees and spare add up to {hardware.amount(resource, wanted[resource])}, and the {count} "
                f"{'' if fatal else 'available '}{hardware.name} nodes of {cluster.name} have "
                f"{readable(resource, hardware.node[resource] * count)}"
            )
            largest = sorted(
                (-amounts[resource], f"{name or 'spare'} in {env}")
                for env, by_owner in by_env.items()
                for name, amounts in by_owner.items()
                if amounts.get(resource)
            )
            owners = (f"{who}: {readable(resource, -amount)}" for amount, who in largest)
            help = f"reserved for {listing(owners, 8)}"
            place = cluster.origin.at("spec", field, hardware.pool)
            rule = rules.OVER_CAPACITY if fatal else rules.NODES_UNAVAILABLE
            yield Finding(rule, message, place, help, "error" if fatal else "warning")
            return
