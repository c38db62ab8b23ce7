"""Renders the rules and the dashboard for a cluster that has the Prometheus Operator."""

import json
from collections.abc import Iterable, Sequence

from gpuplane.compile.monitoring.alerts import alerts
from gpuplane.compile.monitoring.dashboard import dashboard
from gpuplane.compile.monitoring.metrics import ADDON, allow_list, recording_rules
from gpuplane.compile.objects import new_object
from gpuplane.model import labels
from gpuplane.model.platform import Cluster, Hardware, Tenant
from gpuplane.model.values import Json

_API_VERSION = "monitoring.coreos.com/v1"
_GRAFANA = {"grafana_dashboard": "1"}
# These objects are in the same Application as the queues, which must be synced even if the operator is not there yet.
_AFTER_THE_QUEUES = {
    "argocd.argoproj.io/sync-wave": "1",
    "argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true",
}


def monitoring_objects(
    cluster: Cluster, hardware: Sequence[Hardware], tenants: Iterable[Tenant]
) -> list[Json]:
    """Returns the PrometheusRule and the dashboard's ConfigMap.

    They name no tenant, so they also work for environments that are ahead of the one that renders them.
    """
    if (settings := cluster.addons.get(ADDON)) is None:
        return []
    namespace, own = settings.get("namespace", "monitoring"), settings.get("labels")
    named_queues = any("cluster" in names for tenant in tenants for names in tenant.queue_names.values())
    rules = recording_rules(hardware, named_queues)
    records = [{"record": name, "expr": query} for name, query in rules.items()]
    # The rules of one group run in order, so none reads a record before it is made.
    spec = {"groups": [{"name": "gpuplane", "interval": "1m", "rules": [*records, *alerts()]}]}
    annotations = _AFTER_THE_QUEUES | {
        "gpuplane.dev/metric-labels-allowlist": allow_list(hardware, named_queues)
    }
    data = {"gpuplane.json": json.dumps(dashboard(cluster.name, hardware), indent=1) + "\n"}
    return [
        new_object(_API_VERSION, "PrometheusRule", "gpuplane", namespace, own, annotations, spec=spec),
        new_object(
            "v1", "ConfigMap", "gpuplane-dashboard", namespace, _GRAFANA, _AFTER_THE_QUEUES, data=data
        ),
    ]


def state_label(tenant: Tenant, env: str, cluster: Cluster) -> dict[str, str]:
    """Returns the namespace label that marks a held tenant. In Kueue's metrics, its queue looks like a broken one."""
    if not (tenant.held and ADDON in cluster.addons):
        return {}
    is_named = "cluster" in tenant.queue_names.get(env, ())
    return {labels.HELD_QUEUE: tenant.cluster_queue(env)} if is_named else {labels.STATE: "held"}
