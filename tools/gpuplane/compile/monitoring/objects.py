"""The rules and the dashboard of a cluster that has the Prometheus Operator."""

import json
from collections.abc import Sequence

from gpuplane.compile.monitoring.alerts import alerts
from gpuplane.compile.monitoring.dashboard import dashboard
from gpuplane.compile.monitoring.metrics import ADDON, allow_list, recording_rules
from gpuplane.model import labels
from gpuplane.model.platform import Cluster, Hardware, Tenant
from gpuplane.model.values import Json

# They share an Application with the queues, which must be synced even if the operator is not there yet.
_AFTER_THE_QUEUES = {
    "argocd.argoproj.io/sync-wave": "1",
    "argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true",
}


def monitoring_objects(cluster: Cluster, hardware: Sequence[Hardware]) -> list[Json]:
    """They name no tenant, so they hold for environments that are ahead of the one that carries them."""
    if (settings := cluster.addons.get(ADDON)) is None:
        return []

    def metadata(name: str, own: Json, annotations: Json) -> Json:
        where = {"name": name, "namespace": settings.get("namespace", "monitoring")}
        return where | {"labels": dict(own), "annotations": _AFTER_THE_QUEUES | annotations}

    records = [{"record": name, "expr": each} for name, each in recording_rules(hardware).items()]
    needs = {"gpuplane.dev/metric-labels-allowlist": allow_list(hardware)}
    return [
        {
            "apiVersion": "monitoring.coreos.com/v1",
            "kind": "PrometheusRule",
            "metadata": metadata("gpuplane", settings.get("labels", {}), needs),
            # One group, whose rules run in order, so that none reads a record before it is made.
            "spec": {"groups": [{"name": "gpuplane", "interval": "1m", "rules": [*records, *alerts()]}]},
        },
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata("gpuplane-dashboard", {"grafana_dashboard": "1"}, {}),
            "data": {"gpuplane.json": json.dumps(dashboard(cluster.name, hardware), indent=1) + "\n"},
        },
    ]


def state_label(tenant: Tenant, cluster: Cluster) -> dict[str, str]:
    """For its namespace. Kueue's metrics do not tell a held queue from a broken one."""
    return {labels.STATE: "held"} if tenant.held and ADDON in cluster.addons else {}
