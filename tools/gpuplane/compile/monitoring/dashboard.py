"""Defines the Grafana dashboard for quota, waiting time and cost."""

from collections.abc import Sequence

from gpuplane.compile.monitoring.alerts import LEADER, PENDING, wait_quantile
from gpuplane.compile.monitoring.metrics import ALLOCATED, BUSY, COST, MEASURED, PRICE
from gpuplane.model.platform import Hardware
from gpuplane.model.values import Json

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_WIDTH, _HEIGHT, _COLUMNS = 8, 8, 3
_FLAVOR, _QUEUE, _TENANT = "{{cluster_queue}} {{flavor}}", "{{cluster_queue}}", "{{tenant}}"


def dashboard(cluster: str, hardware: Sequence[Hardware]) -> Json:
    """Returns one cluster's dashboard, in Grafana's JSON model."""
    resources = "|".join(sorted({kind.resource for kind in hardware if kind.resource}))
    guaranteed, used = (
        f'max by (cluster_queue, flavor, resource) (kueue_cluster_queue_{name}{{resource=~"{resources}", {LEADER}}})'
        for name in ("nominal_quota", "resource_usage")
    )
    unpriced = f"{ALLOCATED} unless on (hardware) {PRICE}"
    panels = [
        _panel("GPUs guaranteed", f"{guaranteed} > 0", _FLAVOR),
        _panel("GPUs admitted", f"{used} > 0", _FLAVOR),
        _panel("GPUs borrowed", f"{used} - {guaranteed} > 0", _FLAVOR),
        _panel("Workloads waiting", PENDING, _QUEUE),
        _panel("Wait for admission, median", wait_quantile(0.5), _QUEUE, "s"),
        _panel("Wait for admission, 90th percentile", wait_quantile(0.9), _QUEUE, "s"),
        _panel("GPUs allocated", _by_tenant(ALLOCATED), _TENANT),
        _panel(
            "Busy, of those measured", f"{_by_tenant(BUSY)} / {_by_tenant(MEASURED)}", _TENANT, "percentunit"
        ),
        _panel("Cost per hour", _by_tenant(COST), _TENANT),
        _total("GPU hours in this period", _by_tenant(ALLOCATED)),
        _total("Cost in this period", _by_tenant(COST)),
        _total("GPU hours without a price", _by_tenant(unpriced)),
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, _COLUMNS)
        panel["id"] = index + 1
        panel["gridPos"] = {"x": column * _WIDTH, "y": row * _HEIGHT, "w": _WIDTH, "h": _HEIGHT}
    return {
        "uid": f"gpuplane-{cluster}"[:40],
        "title": f"gpuplane: {cluster}",
        "schemaVersion": 39,
        "editable": False,
        "timezone": "utc",
        "time": {"from": "now-7d", "to": "now"},
        "templating": {"list": [{"name": "datasource", "type": "datasource", "query": "prometheus"}]},
        "panels": panels,
    }


def _by_tenant(vector: str) -> str:
    return f'label_replace(sum by (tenant) ({vector}), "tenant", "(unattributed)", "tenant", "")'


def _panel(title: str, query: str, legend: str, unit: str = "short") -> Json:
    return {
        "type": "timeseries",
        "title": title,
        "datasource": _SOURCE,
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}},
        "targets": [{"refId": "A", "expr": query, "legendFormat": legend}],
    }


def _total(title: str, hourly: str) -> Json:
    """Returns a panel that adds up an hourly rate over the period shown."""
    panel = _panel(title, f"sum_over_time({hourly}[$__range:1m]) / 60", _TENANT)
    panel["targets"][0] |= {"instant": True, "range": False}
    description = "Since the recording rules exist, and without gaps marked. For a bill, run gpuplane cost."
    return panel | {"type": "bargauge", "description": description, "options": {"orientation": "horizontal"}}
