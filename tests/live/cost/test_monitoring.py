"""The rendered rules and dashboard in a real Prometheus. Its alerts fire at once, since no test can wait an hour."""

import json
from datetime import UTC, datetime

import pytest

from tests.live.cost.exporters import MINUTE, SHARED, Exporters, stamped
from tests.testbed.prometheus import prometheus

HOURS = (-1.5, 0.5)
"""It reaches into the future, so that the series stay current however slowly the tests run."""


def queue(scraped, name, *, pending=0, admits=True, wait=5, status="active"):
    """It admits one workload a minute, if any, each after so many seconds."""

    def add(metric, value, **labels):
        scraped.add(f"kueue_{metric}", value, cluster_queue=name, **{"replica_role": "leader"} | labels)

    def admitted(minute):
        return 100 + minute * admits

    for each in ("active", "pending"):
        add("cluster_queue_status", each == status, status=each)
        add("cluster_queue_status", each == "pending", status=each, replica_role="follower")
    for instance in ("one", "again"):
        add("pending_workloads", pending, status="inadmissible", instance=instance)
    add("admitted_workloads_total", admitted)
    for bound in (10, 5120, 10240, "+Inf"):
        add("admission_wait_time_seconds_bucket", admitted if wait <= float(bound) else 0, le=str(bound))
    for resource, guaranteed, used in (
        (("nvidia.com/gpu", 2, 3), ("cpu", 64, 96)) if name == "team-prod" else ()
    ):
        add("cluster_queue_nominal_quota", guaranteed, flavor="h100.prod", resource=resource)
        add("cluster_queue_resource_usage", used, flavor="h100.prod", resource=resource)


def cluster(now):
    scraped = Exporters(now, HOURS)
    scraped.node("h100", "h100")
    scraped.node("l4", "l4")
    scraped.namespace("team", "prod", "cc-1")
    scraped.namespace("paused", "dev", "cc-1", label_gpuplane_dev_state="held")
    scraped.namespace("renamed", "dev", "cc-1", label_gpuplane_dev_held_queue="first-dev")
    for name, gpus, busy in (("idle", 1, 0), ("busy", 2, 90)):
        scraped.pod(f"team-prod/{name}", "h100", gpus, twice=True, **stamped(name, "h100"))
        scraped.gpu(f"team-prod/{name}", name, busy)
    scraped.pod("default/unmeasured", "l4", 1, resource=SHARED)
    scraped.gpu("gpu-operator/dcgm-0", "unallocated", 0, exporter=None)

    queue(scraped, "team-prod", pending=3)
    queue(scraped, "quiet-prod", admits=False)
    queue(scraped, "slow-prod", wait=6000)
    queue(scraped, "stalled-prod", pending=1, admits=False)
    queue(scraped, "broken-prod", admits=False, status="pending")
    queue(scraped, "paused-dev", pending=1, admits=False, status="pending")
    queue(scraped, "first-dev", pending=1, admits=False, status="pending")

    def device(metric, gpu, value):
        scraped.add(f"DCGM_FI_DEV_{metric}", value, UUID=gpu, gpu=gpu, Hostname="n1")
        scraped.add(f"DCGM_FI_DEV_{metric}", value, UUID=gpu, gpu=gpu, hostname="n1")

    for code in (0, 13, 31, 43, 45, 68, 79, 109):
        device("XID_ERRORS", str(code), code)
    device("XID_ERRORS", "overwritten", lambda minute: 48 if minute == -10 else 45)
    device("XID_ERRORS", "repaired", lambda minute: 79 if minute < -70 else 0)
    for gpu, failed, degrees in (("bad", 1, 86), ("good", 0, 85)):
        device("ROW_REMAP_FAILURE", gpu, failed)
        device("GPU_TEMP", gpu, degrees)
    return scraped.series


def summaries(server):
    alerts = server.api("alerts")["alerts"]
    return sorted(
        (each["labels"]["alertname"], each["state"], each["annotations"]["summary"]) for each in alerts
    )


def evaluated(server):
    """Waits until all the rules have run on what was written before."""
    for _ in range(3):
        before = server.api("rules")["groups"][0]["lastEvaluation"]
        server.process.wait_for(
            "the rules to run",
            lambda before=before: server.api("rules")["groups"][0]["lastEvaluation"] != before,
        )


@pytest.fixture(scope="module")
def watching(servers, monitored, tmp_path_factory):
    """The server, and what it was alerting on before it had any series."""
    [group] = monitored.one("PrometheusRule", "clusters/main/")["spec"]["groups"]
    rules = [rule | {"for": "0s"} if "alert" in rule else rule for rule in group["rules"]]
    with prometheus(
        tmp_path_factory.mktemp("prometheus"), [group | {"interval": "500ms", "rules": rules}]
    ) as server:
        evaluated(server)
        at_first = summaries(server)
        server.write(cluster(datetime.now(UTC)))
        evaluated(server)
        yield server, at_first


def test_each_alert_fires_for_its_cause_and_for_nothing_else(watching):
    server, at_first = watching
    firing = {
        (name.removeprefix("Gpuplane"), summary)
        for name, state, summary in summaries(server)
        if state == "firing"
    }
    assert firing == {
        ("GpusIdle", "team-prod/idle has left its GPUs (1) idle for an hour"),
        ("AdmissionSlow", "A tenth of what slow-prod admitted in the last hour waited 2h 42m 8s or more"),
        ("AdmissionStalled", "stalled-prod has had work waiting, and has admitted none, for two hours"),
        ("QueueInactive", "broken-prod is inactive, and admits nothing"),
        ("GpuFault", "GPU 79 of n1 reported XID 79"),
        ("GpuFault", "GPU overwritten of n1 reported XID 48"),
        ("GpuMemoryFault", "GPU bad of n1 could not remap a faulty row of memory"),
        ("GpuHot", "GPU bad of n1 is at 86 degrees C"),
    }
    assert [each[:2] for each in at_first] == [("GpuplaneCostDataMissing", "firing")]
    rules = server.api("rules")["groups"][0]["rules"]
    assert [rule for rule in rules if rule["health"] != "ok"] == []
    alerts = {rule["name"] for rule in rules if rule["type"] == "alerting"}
    assert alerts == {name for name, *_ in [*summaries(server), *at_first]}


def test_the_records_are_vouched_for_only_while_they_agree_with_what_is_scraped(watching, monitored):
    server, _ = watching
    assert [value for _, value in server.values("gpuplane:records:complete")] == [1]
    [group] = monitored.one("PrometheusRule", "clusters/main/")["spec"]["groups"]
    [rule] = (rule for rule in group["rules"] if rule.get("record") == "gpuplane:records:complete")
    assert server.values(rule["expr"].replace("gpuplane:gpus:allocated", "a_rule_that_failed")) == []


def test_every_query_of_the_dashboard(watching, monitored):
    server, _ = watching
    dashboard = json.loads(
        monitored.one("ConfigMap", "clusters/main/", "gpuplane-dashboard")["data"]["gpuplane.json"]
    )
    # The records are seconds old. A period of one minute that ends a minute later takes them once.
    later = (datetime.now(UTC) + MINUTE).replace(second=30).timestamp()
    shown = {}
    for panel in dashboard["panels"]:
        [target] = panel["targets"]
        when = {"time": later} if target.get("instant") else {}
        legend = target["legendFormat"].replace("{{", "{").replace("}}", "}")
        found = server.values(target["expr"].replace("$__range", "60s"), **when)
        shown[panel["title"]] = {
            legend.format(**labels): round(value, 3) for labels, value in found if value > 0
        }
    assert shown == {
        "GPUs guaranteed": {"team-prod h100.prod": 2},
        "GPUs admitted": {"team-prod h100.prod": 3},
        "GPUs borrowed": {"team-prod h100.prod": 1},
        "Workloads waiting": {"team-prod": 3, "stalled-prod": 1, "paused-dev": 1, "first-dev": 1},
        "Wait for admission, median": {"team-prod": 5, "slow-prod": 7680},
        "Wait for admission, 90th percentile": {"team-prod": 9, "slow-prod": 9728},
        "GPUs allocated": {"team": 3, "(unattributed)": 1},
        "Busy, of those measured": {"team": 0.6},
        "Cost per hour": {"team": 12},
        "GPU hours in this period": {"team": 0.05, "(unattributed)": 0.017},
        "Cost in this period": {"team": 0.2},
        "GPU hours without a price": {"(unattributed)": 0.017},
    }
