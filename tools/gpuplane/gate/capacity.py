"""Checks across the whole platform: hardware that can be told apart, and promises that the nodes can keep."""

from collections.abc import Iterator

from gpuplane.gate.hardware import check_cluster, check_weights
from gpuplane.model import flavors, rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Cluster, Department, Hardware, Platform, Tenant
from gpuplane.model.quantities import Resources, readable, shortfall, times, total

MAX_FLAVORS = 64
MAX_FLAVOR_RESOURCES = 512


def check_capacity(platform: Platform) -> Iterator[Finding]:
    holders: list[Tenant | Department] = [*platform.tenants.values(), *platform.departments.values()]
    for cluster in platform.clusters.values():
        present = [platform.hardware[name] for name in cluster.nodes]
        yield from check_cluster(cluster, present, platform)
        for hardware in present:
            yield from _told_apart(hardware, present, cluster)
            yield from _promises(hardware, cluster, platform)
    yield from check_weights(platform)
    for holder in holders:
        for env, quotas in holder.quota.items():
            resources = {resource for quota in quotas.values() for resource in quota.guarantee}
            if len(quotas) > MAX_FLAVORS or len(quotas) * len(resources) > MAX_FLAVOR_RESOURCES:
                message = (
                    f"a queue holds at most {MAX_FLAVORS} kinds of hardware, "
                    f"and {MAX_FLAVOR_RESOURCES} quotas of their resources"
                )
                yield Finding(
                    rules.QUEUE_TOO_LARGE, message, holder.origin.at("spec", "quota", env), envs=(env,)
                )


def promised(hardware: str, cluster: Cluster, platform: Platform) -> dict[str, dict[str, Resources]]:
    """Guarantees by environment and holder, with the environment's spare capacity under the empty name."""
    cohorts = (Cohort(platform, platform.environments[name]) for name in platform.users_of(cluster))
    return {
        cohort.env.name: {name: quota.guarantee for name, quota in cohort.quotas(hardware).items()}
        | {f"department {name}": cohort.limits(name, hardware).guarantee for name in platform.departments}
        | {"": cohort.env.spare.get(hardware, {})}
        for cohort in cohorts
    }


def _told_apart(hardware: Hardware, present: list[Hardware], cluster: Cluster) -> Iterator[Finding]:
    other = flavors.exclusions(hardware, present)
    if isinstance(other, Hardware) and (
        other.node_labels != hardware.node_labels or other.name > hardware.name
    ):
        message = (
            f"Kueue could charge {hardware.name} pods to {other.name}: "
            f"their nodeLabels do not tell them apart in {cluster.name}"
        )
        help = "give both a label with the same key and different values"
        yield Finding(
            rules.AMBIGUOUS_FLAVOR, message, other.origin.at("spec", "nodeLabels", on_key=True), help
        )


def _promises(hardware: Hardware, cluster: Cluster, platform: Platform) -> Iterator[Finding]:
    by_env = promised(hardware.name, cluster, platform)
    sums = {env: total(holders.values()) for env, holders in by_env.items()}
    wanted, nodes = total(sums.values()), cluster.nodes[hardware.name]
    usable = nodes - cluster.unavailable.get(hardware.name, 0)
    for count, field in ((nodes, "nodes"), (usable, "unavailable")):
        if resource := shortfall(wanted, times(hardware.node, count)):
            fatal = field == "nodes"
            message = (
                f"guarantees and spare add up to {hardware.amount(resource, wanted[resource])}, and the {count} "
                f"{'' if fatal else 'available '}{hardware.name} nodes of {cluster.name} have "
                f"{readable(resource, hardware.node[resource] * count)}"
            )
            shares = sorted(
                (-amounts[resource], f"{name or 'spare'} in {env}")
                for env, holders in by_env.items()
                for name, amounts in holders.items()
                if amounts.get(resource)
            )
            help = (
                f"held by {listing((f'{who}: {readable(resource, -amount)}' for amount, who in shares), 8)}"
            )
            place = cluster.origin.at("spec", field, hardware.pool)
            rule = rules.OVER_CAPACITY if fatal else rules.NODES_UNAVAILABLE
            yield Finding(rule, message, place, help, "error" if fatal else "warning")
            return
