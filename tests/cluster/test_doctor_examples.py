"""The dry runs of `doctor` raise no alarm for any example of the catalogue."""

from tests.live.sites import requests_sent
from tests.testbed.showcase import EXAMPLES


def test_every_examples_pods_pass(equipped, furnished, showcase):
    with requests_sent() as sent:
        report = showcase.repo.report("doctor", "--env", "prod", "--kubeconfig", equipped.kubeconfig, code=1)
    [cluster] = report["clusters"]
    assert [finding for finding in report["findings"] if finding["rule"].startswith("pod-")] == []
    assert "pods" in cluster["passed"], cluster["notChecked"]
    tried = {path.split("/")[4] for method, path in sent if method == "POST" and path.endswith("/pods")}
    assert tried >= {f"{name}-prod" for name in EXAMPLES}
