"""What is rendered for retries and readiness. `tests/containers/` and `tests/cluster/` show what it does."""

import pytest

from gpuplane.model.quantities import seconds
from tests.testbed.kueue import rendered_settings

PLATFORM = "platform/platform.yaml"
POLICY = "MutatingAdmissionPolicy"


@pytest.mark.parametrize(("version", "kinds"), [("1.35", []), ("1.36", [POLICY, f"{POLICY}Binding"])])
def test_the_policy_is_rendered_where_kubernetes_serves_it(lab, version, kinds):
    lab.set(PLATFORM, "main", kubernetes=version)
    result = lab.render()
    assert result.findings == []
    assert [obj["kind"] for obj in result.objects("/shared/retries")] == kinds


def test_it_is_left_out_while_the_repositorys_policies_would_refuse_it(lab):
    lab.set(PLATFORM, "main", kubernetes="1.36")
    for path in lab.root.glob("policies/**/*.rego"):
        path.write_text(path.read_text().replace(f'"{POLICY}', '"Other'))
    result = lab.render()
    assert (result.findings, result.objects("/shared/retries")) == ([], [])


def test_a_pod_has_time_to_end_and_the_next_to_wait_and_start_before_kueue_evicts_their_run(lab):
    lab.set(PLATFORM, "main", kueue={"podsReadyTimeout": "1m"})
    lab.set(PLATFORM, "lab", maxGracePeriod="1h")
    waiting = rendered_settings(lab)["waitForPodsReady"]
    assert (waiting["timeout"], seconds(waiting["recoveryTimeout"])) == ("1m", seconds("1h11m"))


def test_a_schedules_time_limit_fails_its_run_and_never_leaves_it_suspended(lab):
    lab.component("team", "nightly", "type: scheduled-job\ngpus: 1\nschedule: '@daily'\ntimeLimit: 1h")
    job = lab.render().one("CronJob")["spec"]["jobTemplate"]
    assert job["spec"]["activeDeadlineSeconds"] == 3600
    assert "kueue.x-k8s.io/max-exec-time-seconds" not in job["metadata"]["labels"]


@pytest.mark.parametrize(
    ("version", "spec", "limit"),
    [
        ("1.35", "retries: 0", 20),
        ("1.36", "retries: 0", 0),
        ("1.35", "retries: 0\ndisk: 1Gi", 0),
        ("1.35", "retries: 1", 1),
    ],
)
def test_disruptions_are_counted_only_where_nothing_else_would_end_a_run_that_fills_disks(
    lab, version, spec, limit
):
    lab.set(PLATFORM, "main", kubernetes=version)
    if "disk" in spec:
        lab.edit("platform/hardware.yaml", "rdma/ib: 4", "rdma/ib: 4, ephemeral-storage: 1Ti")
    lab.component("team", "run", spec)
    job = lab.render().one("Job")["spec"]
    actions = [rule["action"] for rule in job["podFailurePolicy"]["rules"]]
    assert job["backoffLimitPerIndex" if limit == 20 else "backoffLimit"] == limit
    assert actions == (["Ignore", "Count", "FailIndex"] if limit == 20 else ["Ignore"])
