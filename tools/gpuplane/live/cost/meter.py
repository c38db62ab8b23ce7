"""Reads one cluster's GPU hours from its Prometheus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from functools import partial

from gpuplane.cluster.client import in_parallel
from gpuplane.cluster.prometheus import Prometheus
from gpuplane.compile.monitoring import metrics
from gpuplane.compile.monitoring.promql import Scraped, equals, expanded
from gpuplane.live.cost.dimensions import DIMENSIONS
from gpuplane.live.cost.results import HOUR, STEP, Gap, PathKind, Period, Usage, joined, stretches
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.platform import Cluster
from gpuplane.model.rules import RuleId
from gpuplane.model.submitted import PLAIN_PREFIX
from gpuplane.model.values import dig
from gpuplane.pipeline.sources import Sources
from gpuplane.write.progress import progress

# This is far below Prometheus's limit of 11,000 points, because it also limits the samples in one query.
_CHUNK = timedelta(hours=6)
# The most that one query of scraped series covers. Prometheus needs about ten seconds for that.
_RAW_GPU_MINUTES = 600_000
_MEASURES = (metrics.ALLOCATED, metrics.MEASURED, metrics.BUSY)
_OWNER_LABELS = metrics.OWNER.split(", ")

Owner = tuple[str | None, ...]
"""The values of `_OWNER_LABELS`."""
Sums = list[tuple[Owner, float]]
Minutes = set[datetime]


class Meter:
    """Reads the recording rules' series where they exist, and computes the same from scraped series elsewhere."""

    def __init__(self, cluster: Cluster, sources: Sources, server: Prometheus) -> None:
        platform = sources.platform
        self.cluster, self.server = cluster, server
        self._platform, self._catalogue = platform, sources.catalogue
        self.scraped = Scraped(dig(cluster.addons, (metrics.ADDON, "externalLabels"), {}))
        self._hardware = [platform.hardware[name] for name in cluster.nodes]
        gpus = sum(hardware.gpus * cluster.nodes[hardware.name] for hardware in self._hardware)
        self._raw_length = STEP * max(1, _RAW_GPU_MINUTES // max(1, gpus))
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
        """Returns the period's usage for each owner, and the gaps in the data."""
        steps: dict[Owner, dict[str, float]] = defaultdict(lambda: dict.fromkeys(_MEASURES, 0.0))
        name, chunks = self.cluster.name, list(period.split(_CHUNK))
        uncounted: list[Period] = []
        without_claims: list[Period] = []
        with progress(f"Reading {name}", len(chunks), "periods of six hours") as advance:
            for chunk in chunks:
                recorded, raw = self._coverage(chunk)
                uncounted += stretches(chunk.minutes - recorded - raw)
                without_claims += stretches(self._without_claims(chunk, recorded, raw))
                for rule, sums in self._measures(recorded, raw):
                    for owner, value in sums:
                        steps[owner][rule] += value
                advance(1)
        gaps = [Gap(name, "kube-state-metrics", stretch) for stretch in joined(uncounted)]
        gaps += [Gap(name, "dcgm-exporter", stretch) for stretch in joined(without_claims)]
        used = {owner: measures for owner, measures in steps.items() if measures[metrics.ALLOCATED]}
        return [self._usage(owner, measures) for owner, measures in used.items()], gaps

    def _coverage(self, chunk: Period) -> tuple[Minutes, Minutes]:
        """Returns the minutes that have valid recorded series, and those that have only scraped series."""
        recorded = self._minutes(self._complete, chunk)
        if recorded == chunk.minutes:
            return recorded, set()
        return recorded, self._minutes(expanded(metrics.PODS_SEEN, self._rules), chunk) - recorded

    def _without_claims(self, chunk: Period, recorded: Minutes, raw: Minutes) -> Minutes:
        """Returns the minutes in which nothing reported the GPUs that pods claim through DRA."""
        if not any(hardware.device_class for hardware in self._hardware):
            return set()
        rule = metrics.DEVICES_SEEN
        sources = (recorded, self.scraped.series(rule)), (raw, expanded(rule, self._rules))
        return {minute for own, query in sources if own for minute in own - self._minutes(query, chunk)}

    def _measures(self, recorded: Minutes, raw: Minutes) -> Iterator[tuple[str, Sums]]:
        """Yields the sums of each measure, for one part of these minutes at a time."""
        for stretch in stretches(recorded):
            sums = in_parallel(partial(self._recorded, chunk=stretch), _MEASURES)
            yield from zip(_MEASURES, sums, strict=True)
        # These are sent one at a time, because they are far more work for Prometheus.
        for piece in (piece for stretch in stretches(raw) for piece in stretch.split(self._raw_length)):
            yield from ((rule, self._summed(expanded(rule, self._rules), piece)) for rule in _MEASURES)

    def _recorded(self, rule: RuleId, chunk: Period) -> Sums:
        """Returns the sums of one recorded series.

        Merging the series of Prometheus replicas is five times the work, so it is done only where there are
        duplicates.
        """
        series = self.scraped.series(rule)
        found = self._summed(series, chunk)
        if len(dict(found)) == len(found):
            return found
        return self._summed(f"max by ({metrics.OWNER}) ({series})", chunk)

    def _minutes(self, query: str, chunk: Period) -> Minutes:
        return self.server.times(query, chunk.start, chunk.end - STEP, STEP)

    def _summed(self, query: str, chunk: Period) -> Sums:
        """Returns the sum of a query's values over the minutes of a period, for each owner."""
        window = f"{int((chunk.end - chunk.start).total_seconds())}s:{int(STEP.total_seconds())}s"
        # The time is between two steps, because Prometheus 2 counts a point on a window's left edge and 3 does not.
        found = self.server.values(f"sum_over_time({query}[{window}])", chunk.end - STEP / 2)
        return [(tuple(map(labels.get, _OWNER_LABELS)), value) for labels, value in found]

    def _usage(self, owner: Owner, steps: Mapping[str, float]) -> Usage:
        names = self._names(
            {label: value for label, value in zip(_OWNER_LABELS, owner, strict=True) if value}
        )
        hardware = self._platform.hardware.get(names["hardware"] or "")
        allocated, measured, busy = (steps[rule] / (HOUR / STEP) for rule in _MEASURES)
        price = hardware.price_per_hour if hardware else None
        return Usage(names, _path(names, self._catalogue), allocated, measured, busy, price)

    def _names(self, labels: Mapping[str, str]) -> dict[str, str | None]:
        """Returns an owner's name in each dimension.

        The labels that a namespace had at the time are used, as its tenant may be gone. Without them, the sources
        decide.
        """
        namespace = labels.get("namespace", "")
        if "tenant" not in labels:
            outside = {"component": "", "type": ""}
            labels = {**labels, **self._declared.get(namespace, outside)}
        found = {name: labels.get(name.replace("-", "_")) or None for name in DIMENSIONS}
        return found | {"cluster": self.cluster.name}


def _path(names: Mapping[str, str | None], catalogue: Catalogue) -> PathKind:
    """Returns whether hours were used on a golden path, through the escape hatch, by other tools, or none of these."""
    if names["tenant"] is None:
        return "unattributed"
    if (names["type"] or "").startswith(PLAIN_PREFIX):
        return "otherTools"
    if (definition := catalogue.types.get(names["type"] or "")) is None:
        return "unknown"
    return "escapeHatch" if definition.needs_grant else "golden"
