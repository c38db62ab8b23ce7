"""`cost` asks each cluster's Prometheus who used its GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from gpuplane.cluster.prometheus import Prometheus
from gpuplane.compile.monitoring import metrics
from gpuplane.live.cost.meter import Meter
from gpuplane.live.cost.results import Bill, Period
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors, suggestion
from gpuplane.model.platform import Cluster
from gpuplane.model.values import dig
from gpuplane.pipeline.sources import Sources, read_sources


@dataclass(frozen=True)
class CostQuery:
    """The options of `cost`."""

    period: Period
    envs: Sequence[str]
    clusters: Sequence[str]
    urls: Mapping[str | None, str]
    """The address of each cluster's Prometheus. The key None stands for all other clusters."""
    seconds: int


def bill(root: Path, query: CostQuery) -> Bill:
    """Returns the GPU hours of the period, and the gaps in which Prometheus has no data."""
    sources = read_sources(FolderTree(root))
    if has_errors(sources.findings):
        raise RefusalError(
            "errors in the platform's sources could hide owners or prices. Run gpuplane check."
        )
    meters = _meters(sources, query)
    usage, gaps = [], []
    for meter in meters:
        found, missing = meter.read(query.period)
        usage += [entry for entry in found if not query.envs or entry.names["environment"] in query.envs]
        gaps += missing
    return Bill(query.period, [meter.cluster.name for meter in meters], usage, gaps)


def _meters(sources: Sources, query: CostQuery) -> list[Meter]:
    """Returns a Meter for each chosen cluster. Refuses two clusters that would count the same series."""
    meters = []
    for cluster in _clusters(sources, query):
        given = query.urls.get(cluster.name, query.urls.get(None))
        url = dig(cluster.addons, (metrics.ADDON, "url")) if given is None else given
        if url is None:
            raise UsageError(
                f"the address of {cluster.name}'s Prometheus is not known. Give --prometheus {cluster.name}=URL, "
                f"set url for the add-on {metrics.ADDON} in {cluster.origin.file}, or choose others with --cluster."
            )
        meters.append(Meter(cluster, sources, Prometheus(cluster.name, url, query.seconds)))
    for first, second in combinations(meters, 2):
        own, other = first.scraped.labels, second.scraped.labels
        if first.server.url == second.server.url and all(other.get(k, v) == v for k, v in own.items()):
            raise UsageError(
                f"{first.cluster.name} and {second.cluster.name} have the same Prometheus, whose hours would "
                "be counted twice. Choose one with --cluster, give each its own with --prometheus CLUSTER=URL, "
                f"or separate them with externalLabels for the add-on {metrics.ADDON}."
            )
    return meters


def _clusters(sources: Sources, query: CostQuery) -> list[Cluster]:
    """Returns the clusters with GPUs that `--env` and `--cluster` choose."""
    platform = sources.platform
    for name in (*query.clusters, *filter(None, query.urls)):
        if name not in platform.clusters:
            raise UsageError(
                f"there is no cluster {name}; {suggestion(name, platform.clusters, 'there are')}"
            )
    envs = sources.environments(query.envs)
    chosen = [
        cluster
        for name, cluster in sorted(platform.clusters.items())
        if (not query.clusters or name in query.clusters)
        and (not query.envs or set(envs) & set(platform.users_of(cluster)))
        and any(platform.hardware[hardware].resource for hardware in cluster.nodes)
    ]
    if not chosen:
        raise UsageError("--env and --cluster select no cluster that has GPUs")
    return chosen
