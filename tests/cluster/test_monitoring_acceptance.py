"""The API server takes the rules under the Prometheus Operator's own CRD, and the dashboard."""

from tests.cluster.test_acceptance import differences
from tests.live.cost.fleet import fleet
from tests.testbed.client import ref


def test_the_monitoring_is_accepted_as_written(equipped, tmp_path):
    objects = fleet(tmp_path).render("--env", "prod").objects("shared/monitoring.yaml")
    assert [obj["kind"] for obj in objects] == ["PrometheusRule", "ConfigMap"] * 2
    equipped.client.apply(ref("v1", "Namespace", "monitoring"))
    for obj in objects:
        obj["metadata"]["name"] += "-trial"
        assert differences(obj, equipped.client.create(obj, dry_run=True)) == []
