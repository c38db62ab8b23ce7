"""`cost`: asking each cluster's Prometheus who held its GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
class Question:
    period: Period
    envs: Sequence[str]
    clusters: Sequence[str]
    urls: Mapping[str | None, str]
    """By cluster. That of None is for all the others."""
    seconds: int
    token: str | None = field(repr=False)


def bill(root: Path, question: Question) -> Bill:
    sources = read_sources(FolderTree(root))
    if has_errors(sources.findings):
        raise RefusalError(
            "errors in the platform's sources could hide owners or prices. Run gpuplane check."
        )
    meters = _meters(sources, question)
    readings = [meter.read(question.period) for meter in meters]
    usage = [
        each
        for found, _ in readings
        for each in found
        if not question.envs or each.names["environment"] in question.envs
    ]
    gaps = [gap for _, found in readings for gap in found]
    return Bill(question.period, [meter.cluster.name for meter in meters], usage, gaps)


def _meters(sources: Sources, question: Question) -> list[Meter]:
    meters = []
    for cluster in _clusters(sources, question):
        given = question.urls.get(cluster.name, question.urls.get(None))
        url = dig(cluster.addons, (metrics.ADDON, "url")) if given is None else given
        if url is None:
            raise UsageError(
                f"the address of {cluster.name}'s Prometheus is not known. Give --prometheus {cluster.name}=URL, "
                f"set url for the add-on {metrics.ADDON} in {cluster.origin.file}, or choose others with --cluster."
            )
        meters.append(
            Meter(cluster, sources, Prometheus(cluster.name, url, question.token, question.seconds))
        )
    for first, second in combinations(meters, 2):
        own, other = first.scraped.labels, second.scraped.labels
        if first.server.url == second.server.url and all(other.get(k, v) == v for k, v in own.items()):
            raise UsageError(
                f"{first.cluster.name} and {second.cluster.name} have the same Prometheus, whose hours would "
                "be counted twice. Choose one with --cluster, give each its own with --prometheus CLUSTER=URL, "
                f"or tell them apart with externalLabels for the add-on {metrics.ADDON}."
            )
    return meters


def _clusters(sources: Sources, question: Question) -> list[Cluster]:
    platform = sources.platform
    for name in (*question.clusters, *filter(None, question.urls)):
        if name not in platform.clusters:
            raise UsageError(
                f"there is no cluster {name}; {suggestion(name, platform.clusters, 'there are')}"
            )
    envs = sources.environments(question.envs)
    chosen = [
        cluster
        for name, cluster in sorted(platform.clusters.items())
        if (not question.clusters or name in question.clusters)
        and (not question.envs or set(envs) & set(platform.users_of(cluster)))
        and any(platform.hardware[each].resource for each in cluster.nodes)
    ]
    if not chosen:
        raise UsageError("no cluster with GPUs is among those of --env and --cluster")
    return chosen
