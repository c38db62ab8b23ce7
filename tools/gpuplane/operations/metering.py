"""Reading one cluster's GPU hours from its Prometheus."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial

from gpuplane.cluster.prometheus import Prometheus
from gpuplane.compile import metrics
from gpuplane.compile.promql import Scraped, equals, expanded
from gpuplane.model import cost
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.cost import HOUR, STEP, Gap, Period, Usage, stretches
from gpuplane.model.cost_dimensions import DIMENSIONS
from gpuplane.model.platform import Cluster
from gpuplane.model.values import dig
from gpuplane.operations.build import Sources

# Far below Prometheus's 11,000 points, because it also limits the samples that one query may hold.
_CHUNK = timedelta(hours=6)
_MEASURES = (metrics.ALLOCATED, metrics.MEASURED, metrics.BUSY)

Labels = frozenset[tuple[str, str]]


class Meter:
    def __init__(self, cluster: Cluster, sources: Sources, server: Prometheus) -> None:
        platform = sources.platform
        self.cluster, self.server = cluster, server
        self._platform, self._catalogue = platform, sources.catalogue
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
