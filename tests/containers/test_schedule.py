"""The real CronJob controller starts a scheduled-job, and its container runs."""

from datetime import datetime, timedelta

from tests.containers.bench import NAMESPACE, SMALL
from tests.testbed.kueue import admit


def test_a_schedule_fires_and_its_run_waits_for_admission(bench):
    spec = {"type": "scheduled-job", "env": "prod", "image": SMALL, "gpus": 1, "schedule": "30 2 * * *"}
    spec |= {"timeZone": "Asia/Kolkata", "command": ["sh", "-c", "echo user $(id -u)"]}
    bench.repo.add("tenants/team/nightly.yaml", "Component", "nightly", spec)
    schedule = bench.client.get(bench.deploy().one("CronJob"))
    # With its last run a day ago, one is due.
    last = datetime.fromisoformat(schedule["metadata"]["creationTimestamp"]) - timedelta(days=1)
    bench.client.patch(schedule, {"status": {"lastScheduleTime": last.isoformat()}}, subresource="status")
    jobs = bench.wait(
        "a Job", lambda: bench.client.list("batch/v1", "Job", NAMESPACE, {"cost/component": "nightly"})
    )
    due = jobs[0]["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"]
    assert due.endswith("T02:30:00+05:30")
    assert jobs[0]["spec"]["suspend"]
    admit(bench.client, jobs[0])
    assert bench.ended("nightly") == "Complete"
    assert [bench.logs(pod) for pod in bench.pods("nightly")] == ["user 1000\n"]
