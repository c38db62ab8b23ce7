"""`cost`: asking each cluster's Prometheus who held its GPUs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations
from pathlib import Path

from gpuplane.cluster.prometheus import Prometheus
from gpuplane.load.folder import FolderTree
from gpuplane.model import cost, metrics
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.cost import HOUR, STEP, Bill, Gap, Period, Usage, stretches
from gpuplane.model.cost_dimensions import DIMENSIONS
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors, suggestion
from gpuplane.model.platform import Cluster
from gpuplane.model.promql import Scraped, equals, expanded
from gpuplane.model.values import dig
from gpuplane.operations.build import Sources, read_sources

# Far below Prometheus's 11,000 points, because it also limits the samples that one query may hold.
_CHUNK = timedelta(hours=6)
_MEASURES = (metrics.ALLOCATED, metrics.MEASURED, metrics.BUSY)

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
    readings = [meter.read(question.period) for meter in meters]
    usage = [
        each
        for found, _ in readings
        for each in found
        if not question.envs or each.names["environment"] in question.envs
    ]
    gaps = [gap for _, found in readings for gap in found]
    return Bill(question.period, [meter.cluster.name for meter in meters], usage, gaps)


class _Meter:
    def __init__(self, cluster: Cluster, sources: Sources, server: Prometheus) -> None:
        platform = sources.platform
        self.cluster, self.server, self._platform, self._catalogue = (
            cluster,
            server,
            platform,
            sources.catalogue,
        )
        self.scraped = Scraped(dig(cluster.addons, (metrics.ADDON, "externalLabels"), {}))
        self._hardware = [platform.hardware[name] for name in cluster.nodes]
        self._rules = metrics.definitions(self._hardware, self.scraped)
        self._complete = self.scraped.series(
            metrics.COMPLETE, equals("definition", metrics.fingerprint(self._hardware))
        )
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

    def read(self, period: Period) -> tuple[list[Usage], list[Gap]]:
        steps: dict[Labels, dict[str, float]] = {}
        counted: set[datetime] = set()
        without_claims: set[datetime] = set()
        for chunk in period.split(_CHUNK):
            seen, query_for = self._source(chunk)
            if not seen:
                continue
            counted |= seen
            if any(each.device_class for each in self._hardware):
                without_claims |= seen - self._minutes(query_for(metrics.DEVICES_SEEN), chunk)
            for rule in _MEASURES:
                for labels, value in self._summed(query_for(rule), chunk):
                    steps.setdefault(frozenset(labels.items()), dict.fromkeys(_MEASURES, 0.0))[rule] += value
        name = self.cluster.name
        gaps = [Gap(name, "kube-state-metrics", each) for each in stretches(period.minutes - counted)]
        gaps += [Gap(name, "dcgm-exporter", each) for each in stretches(without_claims)]
        return [self._usage(dict(key), each) for key, each in steps.items() if each[metrics.ALLOCATED]], gaps

    def _source(self, chunk: Period) -> tuple[set[datetime], Callable[[str], str]]:
        """The minutes that have data, and how to ask for a rule's values. Its records are far cheaper to read."""
        if (vouched := self._minutes(self._complete, chunk)) == chunk.minutes:
            return vouched, lambda rule: f"max by ({metrics.OWNER}) ({self.scraped.series(rule)})"
        query_for = partial(expanded, rules=self._rules)
        return self._minutes(query_for(metrics.PODS_SEEN), chunk), query_for

    def _minutes(self, query: str, chunk: Period) -> set[datetime]:
        return self.server.times(query, chunk.start, chunk.end - STEP, STEP)

    def _summed(self, query: str, chunk: Period) -> list[tuple[dict[str, str], float]]:
        window = f"{int((chunk.end - chunk.start).total_seconds())}s:{int(STEP.total_seconds())}s"
        # Between two steps, because Prometheus 2 counts a point on a window's left edge and 3 does not.
        return self.server.values(f"sum_over_time({query}[{window}])", chunk.end - STEP / 2)

    def _usage(self, labels: Mapping[str, str], steps: Mapping[str, float]) -> Usage:
        names = self._names(labels)
        hardware = self._platform.hardware.get(names["hardware"] or "")
        allocated, measured, busy = (steps[rule] / (HOUR / STEP) for rule in _MEASURES)
        price = hardware.price_per_hour if hardware else None
        return Usage(names, _path(names, self._catalogue), allocated, measured, busy, price)

    def _names(self, labels: Mapping[str, str]) -> dict[str, str | None]:
        """The labels that a namespace had at the time outlast its tenant. Without them, the sources say."""
        namespace = labels.get("namespace", "")
        if "tenant" not in labels:
            outside = {"component": "", "type": ""}
            labels = {**labels, **self._declared.get(namespace, outside)}
        found = {name: labels.get(name.replace("-", "_")) or None for name in DIMENSIONS}
        return found | {"cluster": self.cluster.name}


def _path(names: Mapping[str, str | None], catalogue: Catalogue) -> cost.Path:
    if names["tenant"] is None:
        return "unattributed"
    if (definition := catalogue.types.get(names["type"] or "")) is None:
        return "unknown"
    return "escapeHatch" if definition.needs_grant else "golden"


def _meters(sources: Sources, question: Question) -> list[_Meter]:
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
            _Meter(cluster, sources, Prometheus(cluster.name, url, question.token, question.seconds))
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
