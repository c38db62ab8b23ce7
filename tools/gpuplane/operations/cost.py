"""`cost`: asking each cluster's Prometheus who held its GPUs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import combinations
from pathlib import Path

from gpuplane.cluster.prometheus import Prometheus
from gpuplane.load.folder import FolderTree
from gpuplane.model import cost, metrics
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.cost import HOUR, STEP, Bill, Gap, Period, Usage
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors, suggestion
from gpuplane.model.platform import Cluster, Platform
from gpuplane.model.promql import Scraped, expanded
from gpuplane.model.values import dig
from gpuplane.operations.build import Sources, read_sources

# Far below Prometheus's 11,000 points, because it also limits the samples that one query may hold.
_CHUNK = timedelta(hours=6)

Labels = frozenset[tuple[str, str]]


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
    usage = [
        each
        for meter in meters
        for each in meter.usage(question.period, sources.catalogue)
        if not question.envs or each.names["environment"] in question.envs
    ]
    gaps = [gap for meter in meters for gap in meter.gaps(question.period)]
    return Bill(question.period, [meter.cluster.name for meter in meters], usage, gaps)


class _Meter:
    def __init__(self, cluster: Cluster, platform: Platform, server: Prometheus) -> None:
        self.cluster, self.server, self._platform = cluster, server, platform
        self.scraped = Scraped(dig(cluster.addons, (metrics.ADDON, "externalLabels"), {}))
        self._hardware = [platform.hardware[name] for name in cluster.nodes]
        self._rules = metrics.recording_rules(self._hardware, self.scraped)
        self._declared = {
            tenant.namespace(env): {
                "tenant": tenant.name,
                "cost_center": tenant.cost_center,
                "environment": env,
            }
            for env in platform.users_of(cluster)
            for tenant in platform.tenants.values()
            if cluster in tenant.clusters(platform.environments[env])
        }

    def usage(self, period: Period, catalogue: Catalogue) -> Iterator[Usage]:
        allocated, measured, busy = (
            self._hours(rule, period) for rule in (metrics.ALLOCATED, metrics.MEASURED, metrics.BUSY)
        )
        for key in allocated:
            names = self._names(dict(key))
            hardware = self._platform.hardware.get(names["hardware"] or "")
            price = hardware.price_per_hour if hardware else None
            yield Usage(
                names, _path(names, catalogue), allocated[key], measured.get(key, 0), busy.get(key, 0), price
            )

    def gaps(self, period: Period) -> Iterator[Gap]:
        for each in self._unseen(metrics.PODS_SEEN, period):
            yield Gap(self.cluster.name, "kube-state-metrics", each)
        if any(each.device_class for each in self._hardware):
            for each in self._unseen(f"{metrics.DEVICES_SEEN} or absent({metrics.PODS_SEEN})", period):
                yield Gap(self.cluster.name, "dcgm-exporter", each)

    def _hours(self, rule: str, period: Period) -> dict[Labels, float]:
        totals: dict[Labels, float] = {}
        for chunk in period.split(_CHUNK):
            window = f"{int((chunk.end - chunk.start).total_seconds())}s:{int(STEP.total_seconds())}s"
            query = f"sum_over_time({expanded(rule, self._rules)}[{window}])"
            # Between two steps, because Prometheus 2 counts a point on a window's left edge and 3 does not.
            for labels, value in self.server.values(query, chunk.end - STEP / 2):
                key = frozenset(labels.items())
                totals[key] = totals.get(key, 0) + value
        return {key: steps / (HOUR / STEP) for key, steps in totals.items()}

    def _unseen(self, expression: str, period: Period) -> Iterator[Period]:
        query = expanded(expression, self._rules)
        chunks = (
            self.server.times(query, each.start, each.end - STEP, STEP) for each in period.split(_CHUNK)
        )
        return period.without(minute for chunk in chunks for minute in chunk)

    def _names(self, labels: Mapping[str, str]) -> dict[str, str | None]:
        """The labels that a namespace had at the time outlast its tenant. Without them, the sources say."""
        namespace = labels.get("namespace", "")
        if "tenant" not in labels:
            outside = {"component": "", "type": ""}
            labels = {**labels, **self._declared.get(namespace, outside)}
        found = {name: labels.get(name.replace("-", "_")) or None for name in cost.DIMENSIONS}
        return found | {"cluster": self.cluster.name}


def _path(names: Mapping[str, str | None], catalogue: Catalogue) -> cost.Path:
    if names["tenant"] is None:
        return "unattributed"
    if (definition := catalogue.types.get(names["type"] or "")) is None:
        return "unknown"
    return "escapeHatch" if definition.needs_grant else "golden"


def _meters(sources: Sources, question: Question) -> list[_Meter]:
    platform, meters = sources.platform, []
    for cluster in _clusters(sources, question):
        given = question.urls.get(cluster.name, question.urls.get(None))
        url = dig(cluster.addons, (metrics.ADDON, "url")) if given is None else given
        if url is None:
            raise UsageError(
                f"the address of {cluster.name}'s Prometheus is not known. Give --prometheus {cluster.name}=URL, "
                f"set url for the add-on {metrics.ADDON} in {cluster.origin.file}, or choose others with --cluster."
            )
        meters.append(
            _Meter(cluster, platform, Prometheus(cluster.name, url, question.token, question.seconds))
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
