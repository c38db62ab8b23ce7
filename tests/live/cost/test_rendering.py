"""Where the monitoring is rendered, and that those who judge it accept it."""

import yaml

from tests.docs.pages import read
from tests.gate.test_policy_engines import conftest
from tests.live.cost.fleet import PLATFORM, fleet
from tests.support.repo import objects_in


def test_each_cluster_has_it_once_where_argo_cd_syncs_it(monitored):
    paths = [path for path in monitored.files if path.endswith("monitoring.yaml")]
    assert paths == [f"prod/clusters/{name}/shared/monitoring.yaml" for name in ("edge", "main")]
    application = monitored.one("Application", "prod/", "prod.main.shared")["spec"]
    project = monitored.one("AppProject", "prod/", application["project"])["spec"]
    assert application["source"]["path"] == "clusters/main/shared"
    assert {"server": application["destination"]["server"], "namespace": "*"} in project["destinations"]
    assert project["namespaceResourceWhitelist"] == [{"group": "*", "kind": "*"}]


def test_the_exporters_are_told_what_the_rules_need(monitored):
    metadata = monitored.one("PrometheusRule", "clusters/main/")["metadata"]
    assert (metadata["namespace"], metadata["labels"]["release"]) == ("monitoring", "kube-prometheus")
    assert metadata["annotations"]["gpuplane.dev/metric-labels-allowlist"] in read("docs/cost.md")
    [settings] = monitored.one("ConfigMap", "main/admin/kueue")["data"].values()
    assert yaml.safe_load(settings)["metrics"] == {"enableClusterQueueResources": True}


def test_a_hold_is_marked_in_its_own_environment(monitored):
    namespaces = [each["metadata"] for each in monitored.objects("/tenancy/") if each["kind"] == "Namespace"]
    assert [each["name"] for each in namespaces if each["labels"].get("gpuplane.dev/state") == "held"] == [
        "paused-dev"
    ]
    assert (
        monitored.one("Namespace", "/renamed/")["metadata"]["labels"]["gpuplane.dev/held-queue"]
        == "first-dev"
    )


def test_conftest_passes_it(platform, monitored):
    assert conftest(platform, "prod") == (0, set())


def test_without_the_add_on_there_is_none_of_it(tmp_path):
    repo = fleet(tmp_path)
    repo.set(PLATFORM, "main", addons=["gpu-operator"])
    files = {path: content for path, content in repo.render().files.items() if "clusters/main/" in path}
    assert objects_in(files["dev/clusters/main/shared/queues.yaml"])
    assert [path for path in files if path.endswith(("monitoring.yaml", "admin/kueue.yaml"))] == []
    assert not any(b"gpuplane.dev/state" in content for content in files.values())


def test_malformed_settings_are_findings(tmp_path):
    repo = fleet(tmp_path)
    settings = {"namespace": "Not A Name", "labels": "release", "url": ["x"], "externalLabels": {"a-b": "c"}}
    repo.set(PLATFORM, "main", addons=["gpu-operator", {"prometheus-operator": settings}])
    assert [file for _, file, _ in repo.check().places] == [PLATFORM] * 4
