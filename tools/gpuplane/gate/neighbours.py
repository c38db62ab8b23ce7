"""Capacity against what the other environments of a cluster have published, which may lag behind the sources."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import readable, shortfall, times, total
from gpuplane.model.release import Release


def check_neighbours(release: Release, others: Sequence[Release], platform: Platform) -> Iterator[Finding]:
    """Only a warning: GPUs cannot move between two environments without one of them going first."""
    for name, own in release.clusters.items():
        cluster = platform.clusters[name]
        for hardware in map(platform.hardware.__getitem__, own.promised):
            shares = {
                each.environment: each.clusters[name].promised.get(hardware.name, {})
                for each in (release, *others)
                if name in each.clusters
            }
            wanted, capacity = total(shares.values()), times(hardware.node, cluster.nodes[hardware.name])
            if resource := shortfall({key: wanted.get(key, 0) for key in capacity}, capacity):
                message = (
                    f"with what other environments have published, {hardware.amount(resource, wanted[resource])} "
                    f"are promised in {name}, which has {readable(resource, capacity[resource])}"
                )
                held = listing(
                    f"{env} {readable(resource, each[resource])}"
                    for env, each in sorted(shares.items())
                    if resource in each
                )
                help = f"promote the platform to the environment that gives them up: {held}"
                place = cluster.origin.at("spec", "nodes", hardware.pool)
                yield Finding(rules.OVER_PUBLISHED, message, place, help, "warning", (release.environment,))
