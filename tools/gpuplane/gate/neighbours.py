"""Compares a cluster's capacity with what all its environments have published, which may lag behind the sources."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import readable, shortfall, times, total
from gpuplane.model.release import Release


def check_neighbours(release: Release, others: Sequence[Release], platform: Platform) -> Iterator[Finding]:
    """Warns if this release and the other environments' releases together guarantee more than the nodes have.

    It is only a warning, because GPUs cannot move between two environments unless one of them is released first.
    """
    for name, own in release.clusters.items():
        cluster = platform.clusters[name]
        for hardware in map(platform.hardware.__getitem__, own.promised):
            by_env = {
                other.environment: other.clusters[name].promised.get(hardware.name, {})
                for other in (release, *others)
                if name in other.clusters
            }
            wanted, capacity = total(by_env.values()), times(hardware.node, cluster.nodes[hardware.name])
            if resource := shortfall({key: wanted.get(key, 0) for key in capacity}, capacity):
                message = (
                    f"with what other environments have published, {hardware.amount(resource, wanted[resource])} "
                    f"are guaranteed in {name}, which has {readable(resource, capacity[resource])}"
                )
                amounts = listing(
                    f"{env} {readable(resource, quota[resource])}"
                    for env, quota in sorted(by_env.items())
                    if resource in quota
                )
                help = f"promote the platform to the environment that gives them up: {amounts}"
                place = cluster.origin.at("spec", "nodes", hardware.pool)
                yield Finding(rules.OVER_PUBLISHED, message, place, help, "warning", (release.environment,))
