"""`cost` against a real Prometheus that has no recording rules, and totals worked out on paper."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from gpuplane.compile.monitoring import metrics
from gpuplane.compile.monitoring.promql import expanded
from gpuplane.live.cost import meter as metering
from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from tests.docs.pages import blocks
from tests.live.cost.exporters import ENGINE, MINUTE, SHARED, SMALL, Exporters, stamped
from tests.live.cost.fleet import PLATFORM, fleet
from tests.testbed.prometheus import STALE, prometheus

MIDNIGHT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=3)
FORMULA = '=HYPERLINK("x");+1\x1b[2J'


def at(hours):
    return f"{MIDNIGHT + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"


def main_cluster():
    """Work from 0:00 to 6:00 with an outage from 4:00 to 4:30, and no GPUs in use from 6:00 to 7:00."""
    scraped = Exporters(MIDNIGHT, (-1, 7), outages=[(4, 4.5)], site="main")
    scraped.pod("kube-system/dns", "cpu-0", 0.1, resource="cpu")
    for pool in ("h100", "spot", "a100", "l4"):
        scraped.node(pool, pool)
    scraped.namespace("team", "prod", "cc-1")
    scraped.namespace("team", "dev", "cc-1")
    scraped.namespace("gone", "prod", "cc-8", (0, 1))
    scraped.namespace("gone", "prod", "cc-9", (1, 7))

    # 4 GPUs in two containers for 5.5 h, half of them at 100% and half at 50%. All of it is scraped several times.
    scraped.pod("team-prod/train", "h100", 3, 1, during=(0, 6), twice=True, **stamped("train", "h100"))
    for index, busy in enumerate((100, 100, 50, 50)):
        scraped.gpu("team-prod/train", f"h{index}", busy, (0, 6), exporter=None)
        scraped.gpu("team-prod/train", f"h{index}", busy, (0, 3.1), exporter="dcgm-before-restart")
        scraped.gpu("team-prod/train", f"h{index}", busy, (3, 6), exporter="dcgm-after-restart")
        scraped.gpu("team-prod/train", f"h{index}", 0.1, (0, 6), metric=ENGINE)
    scraped.gpu("gpu-operator/dcgm-0", "unallocated", 0, exporter=None)

    # Two MIG instances of one GPU for 2 h, at 20% and 60%.
    for index, busy in enumerate((0.2, 0.6)):
        name = f"team-prod/embed-{index}"
        scraped.pod(name, "a100", 1, resource=SMALL, during=(1, 3), **stamped("embed", "small"))
        scraped.gpu(name, "a0", busy, (1, 3), metric=ENGINE, GPU_I_ID=str(index))

    # A time-slice for 3 h, which has no price and of which DCGM says nothing.
    scraped.pod(
        "team-dev/book", "l4", 1, resource=SHARED, during=(0, 3), **stamped("book", "shared", "notebook")
    )

    # 2 GPUs for 2 h, labelled as another tenant's and as cheaper hardware. DCGM reports for the first hour.
    forged = stamped("raw", "spot", "manifest") | {"label_cost_project": "team", "label_cost_center": "cc-1"}
    scraped.pod("gone-prod/raw", "h100", 2, during=(0, 2), **forged)
    scraped.gpu("gone-prod/raw", "h4", 25, (0, 1))
    scraped.gpu("gone-prod/raw", "h5", 25, (0, 1))

    # 1 GPU for 1 h in an adopted namespace that has no labels, on a node that has none either.
    scraped.pod("legacy/job", "unlabelled", 1, during=(2, 3), **stamped(FORMULA, "h100", "retired-type"))

    # 1 GPU for 1.5 h outside any tenant, of which it spends the first half hour pulling its image.
    squatter = stamped("train", "h100") | {"label_cost_project": "team"}
    scraped.pod("default/pulling", "spot", 1, during=(0, 0.5), phase="Pending", **squatter)
    scraped.pod("default/squatter", "spot", 1, during=(0.5, 1.5), **squatter)

    scraped.pod("team-prod/unscheduled", None, 8, phase="Pending", **stamped("waiting", "h100"))
    scraped.pod("team-prod/finished", "h100", 8, phase="Succeeded", **stamped("finished", "h100"))
    return scraped.series


def edge_cluster():
    """Two GPUs claimed through DRA from 0:00 to 3:00, at 50%. DCGM is down for the last hour."""
    scraped = Exporters(MIDNIGHT, (0, 6), site="edge")
    scraped.pod("team-prod/train", "b200", 8, resource="cpu", during=(0, 3), **stamped("claims", "b200"))
    scraped.pod("kube-system/dns", "cpu-0", 0.1, resource="cpu")
    for uuid in ("b0", "b1"):
        scraped.gpu("team-prod/train", uuid, 50, (0, 2))
    scraped.gpu("gpu-operator/dcgm-0", "b0", 0, (3, 6), exporter=None)
    return scraped.series


@pytest.fixture(scope="module")
def server(servers, tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus")) as running:
        running.write([*main_cluster(), *edge_cluster()])
        yield running


@pytest.fixture
def cost(platform, server):
    def run(*options, hours=(0, 6), cluster="main", form="json", repo=platform):
        period, where = (
            ("--from", at(hours[0]), "--to", at(hours[1])),
            ("--cluster", cluster) if cluster else (),
        )
        result = repo.run("cost", *period, *where, "--prometheus", server.url, "--format", form, *options)
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out) if form == "json" else result.out

    return run


def table(report, *columns):
    return [tuple(row[name] for name in columns) for row in report["rows"]]


def test_every_row_and_the_total(cost):
    report = cost("--by", "component,hardware")
    columns = ("tenant", "component", "hardware", "allocatedHours", "busyHours", "unmeasuredHours", "cost")
    assert table(report, *columns) == [
        ("gone", "raw", "h100", 4, 0.5, 2, 16),
        ("old", FORMULA, "h100", 1, None, 1, 4),
        ("team", "book", "shared", 3, None, 3, None),
        ("team", "embed", "small", 4, 1.6, 0, 1.6),
        ("team", "train", "h100", 22, 16.5, 0, 88),
        (None, None, "spot", 1.5, None, 1.5, 1.5),
    ]
    assert report["total"] == {
        "allocatedHours": 35.5,
        "busyHours": 18.6,
        "unmeasuredHours": 7.5,
        "cost": None,
        "knownCost": 111.1,
        "unpricedHours": 3,
    }
    assert {path: each["hours"] for path, each in report["paths"].items()} == {
        "golden": 29,
        "escapeHatch": 4,
        "otherTools": 0,
        "unknown": 1,
        "unattributed": 1.5,
    }
    assert report["paths"]["golden"]["share"] == 0.8169
    gap = {"cluster": "main", "source": "kube-state-metrics", "from": at(4), "to": at(4.5), "hours": 0.5}
    assert (report["complete"], report["gaps"]) == (False, [gap])


def test_submitted_runs_are_on_a_golden_path_and_other_tools_have_their_own(servers, platform, tmp_path):
    scraped = Exporters(MIDNIGHT, (-1, 3), site="main")
    scraped.namespace("team", "prod", "cc-1")
    scraped.pod("team-prod/trial-x7k2p", "h100", 3, **stamped("trial", "h100"))
    scraped.pod("team-prod/task", "h100", 1, **stamped("dag", "h100", "plain.pod"))
    with prometheus(tmp_path) as own:
        own.write(scraped.series)
        period = ("--from", at(0), "--to", at(2))
        report = platform.report("cost", *period, "--cluster", "main", "--prometheus", own.url)
    assert table(report, "tenant", "allocatedHours") == [("team", 8)]
    shares = {path: found["share"] for path, found in report["paths"].items() if found["hours"]}
    assert shares == {"golden": 0.75, "otherTools": 0.25}


def test_hours_stay_with_the_cost_center_of_their_time(cost):
    assert table(
        cost("--by", "cost-center", "--by", "environment"), "costCenter", "environment", "knownCost"
    ) == [
        ("cc-1", "dev", 0),
        ("cc-1", "prod", 93.6),
        ("cc-8", "prod", 8),
        ("cc-9", "prod", 8),
        (None, None, 1.5),
    ]


def test_one_environment(cost):
    assert table(cost("--env", "dev", cluster=None), "tenant", "hardware", "allocatedHours") == [
        ("team", "shared", 3)
    ]


def test_a_minute_belongs_to_one_period(cost):
    assert [cost(hours=each)["total"]["allocatedHours"] for each in ((0, 1), (1, 1.5), (1.5, 6))] == [
        8,
        5,
        22.5,
    ]


def test_an_idle_cluster_is_zero_and_a_gap_is_not(cost):
    idle, lost = cost(hours=(6, 7)), cost(hours=(4, 4.5))
    assert (idle["complete"], idle["rows"], idle["total"]["cost"]) == (True, [], 0)
    assert (lost["complete"], lost["rows"], lost["total"]) == (False, [], None)


def test_a_period_longer_than_one_query_may_be(cost):
    """Nine days are 12,960 minutes. A chunk ends at 2:00, in the middle of the work, and gaps span several."""
    report = cost(hours=(2 - 8 * 24, 26))
    assert (report["total"]["allocatedHours"], report["total"]["busyHours"]) == (35.5, 18.6)
    assert [(gap["from"], gap["hours"]) for gap in report["gaps"]] == [
        (at(-190), 189),
        (at(4), 0.5),
        (at(7), 19),
    ]


def test_claimed_gpus_and_two_clusters_in_one_prometheus(cost):
    report = cost("--by", "cluster", cluster=None)
    assert table(report, "cluster", "allocatedHours", "busyHours", "knownCost") == [
        ("edge", 4, 2, 24),
        ("main", 35.5, 18.6, 111.1),
    ]
    assert [(gap["cluster"], gap["source"], gap["from"], gap["hours"]) for gap in report["gaps"]] == [
        ("edge", "dcgm-exporter", at(2), 1),
        ("main", "kube-state-metrics", at(4), 0.5),
    ]


def test_records_give_the_same_hours_if_they_were_made_by_the_same_rules(cost, server, monitored, tmp_path):
    """The rendered rules' results are stored for a site that has no scraped series, so only they can answer."""
    [group] = monitored.one("PrometheusRule", "clusters/main/")["spec"]["groups"]
    rules = {rule["record"]: rule["expr"] for rule in group["rules"] if "record" in rule}
    for name in ("gpus:allocated", "gpus:measured", "gpus:busy", "records:complete"):
        # The other site has a pod of the same name, and no cluster's own rules see another's series.
        query = re.sub(r"(DCGM_\w+|kube_\w+)\{", r'\1{site="main",', expanded(f"gpuplane:{name}", rules))
        for each in server.api("query_range", query=query, start=at(0), end=at(4), step=60)["result"]:
            samples = [(datetime.fromtimestamp(time, UTC), float(value)) for time, value in each["values"]]
            samples.append((samples[-1][0] + MINUTE, STALE))
            labels = each["metric"] | {"__name__": f"gpuplane:{name}"}
            writers = [{"site": "single"}, *({"site": "archive", "replica": replica} for replica in "ab")]
            server.write([(labels | writer, samples) for writer in writers])
    repo = fleet(tmp_path)
    for old, new in (("site: main", "site: single"), ("site: single", "site: archive")):
        repo.edit(PLATFORM, old, new)
        assert cost(hours=(0, 4), repo=repo) == cost(hours=(0, 4))
    assert cost(hours=(0, 4), repo=repo)["total"]["allocatedHours"] == 29.5
    longer = cost(hours=(0, 5), repo=repo)
    assert (longer["total"]["allocatedHours"], [gap["from"] for gap in longer["gaps"]]) == (29.5, [at(4)])
    repo.edit(PLATFORM, "example.com/pool: spot", "example.com/pool: cheap")
    assert cost(hours=(0, 4), repo=repo)["total"] is None


def test_only_minutes_without_records_are_read_from_scraped_series(cost, server, tmp_path, monkeypatch):
    """The records say 3 GPUs and the scraped series 1, so the total shows which were read for how long."""
    repo = fleet(tmp_path)
    repo.edit(PLATFORM, "site: main", "site: holed")
    platform = read_sources(FolderTree(repo.root)).platform
    definition = metrics.fingerprint([platform.hardware[name] for name in platform.clusters["main"].nodes])
    scraped = Exporters(MIDNIGHT, (0, 6), site="holed")
    scraped.pod("team-prod/train", "h100", 1)
    records = Exporters(MIDNIGHT, (0, 6), outages=[(1, 2), (5, 5.01)], site="holed")
    records.add(metrics.COMPLETE, 1, definition=definition)
    records.add(metrics.ALLOCATED, 3, namespace="team-prod")
    server.write([*scraped.series, *records.series])
    # As on a large cluster, the hour is read in pieces.
    monkeypatch.setattr(metering, "_RAW_GPU_MINUTES", 2000)
    report = cost(repo=repo)
    assert (report["total"]["allocatedHours"], report["gaps"]) == (round((299 * 3 + 61) / 60, 4), [])


def test_the_address_in_the_sources_and_a_period_that_ends_later(server, tmp_path):
    repo = fleet(tmp_path)
    repo.edit(
        PLATFORM, "      namespace: monitoring", f"      url: {server.url}/\n      namespace: monitoring"
    )
    result = repo.run(
        "cost", "--from", f"{MIDNIGHT:%Y-%m-%d}", "--to", "2999-01-01", "--env", "dev", "--format=json"
    )
    report = json.loads(result.out)
    assert report["total"]["allocatedHours"] == 3
    assert datetime.fromisoformat(report["to"]) <= datetime.now(UTC)


def test_the_table_is_the_one_in_the_docs(cost):
    [shown] = blocks("docs/cost.md", "console")
    assert cost(form="text").replace(f"{MIDNIGHT:%Y-%m-%d}", "2026-03-01") == shown.partition("\n")[2]


def test_a_label_is_neither_a_formula_nor_a_terminal_command(cost):
    assert "\x1b" not in cost("--by", "component", form="text")
    rows = list(csv.DictReader(cost("--by", "component", form="csv").splitlines()))
    assert rows[1]["component"] == "'=HYPERLINK(\"x\");'+1\\x1b[2J"
    assert [(row["record"], row["tenant"], row["cost"], row["gapHours"]) for row in rows[2:]] == [
        ("usage", "team", "", ""),
        ("usage", "team", "1.6", ""),
        ("usage", "team", "88.0", ""),
        ("usage", "(unattributed)", "1.5", ""),
        ("gap", "", "", "0.5"),
    ]
