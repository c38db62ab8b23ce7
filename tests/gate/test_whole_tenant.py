"""Work that fits by itself, but not beside services or within Kueue's timeout."""

import pytest

from gpuplane.pipeline import borrowing
from tests.release.small import PLATFORM, add_run, add_service, add_tenant, publish
from tests.support.marks import assert_as_marked

SERVICE = "type: inference-service\n"
BURST = "traits: [burst]\n"


@pytest.fixture
def four_nodes(lab):
    node = "resource: nvidia.com/gpu\nnode: {gpus: 8, cpu: 120, memory: 960Gi}\nnodeLabels: {example.com/pool: a100}"
    lab.add("platform/a100.yaml", "Hardware", "a100", node)
    lab.edit(PLATFORM, "nodes: {", "nodes: {a100: 4, ")
    lab.tenant("big", "quota: {prod: {a100: 32}}")
    for index in range(4):
        lab.component("big", f"s{index}", SERVICE + "gpus: 1\nmemory: 600Gi")
    return lab


def test_services_must_fit_the_nodes_together(four_nodes):
    mark = "# error[gang-too-large]: 1 pod of 600Gi of memory, and the 4 a100 nodes of main have no room"
    four_nodes.component("big", "s4", SERVICE + f"gpus: 1\nmemory: 600Gi  {mark}")
    assert_as_marked(four_nodes, four_nodes.check())


def test_each_run_must_fit_beside_the_services_and_runs_take_turns(four_nodes):
    for name in ("first", "second"):
        four_nodes.component("big", name, "gpus: 4\nnodes: 4\nmemory: 360Gi")
    four_nodes.component("big", "more", "memory: 361Gi  # error[gang-too-large]: s0 has 1 pod of 600Gi")
    four_nodes.component(
        "big", "whole", "gpus: 8  # error[gang-too-large]: beside big's services\nmemory: 1Gi"
    )
    assert_as_marked(four_nodes, four_nodes.check())


def test_pods_may_not_be_given_longer_to_start_than_kueue_waits(lab):
    service = SERVICE + "gpus: 1\n"
    mark = "# error[slow-start]: may take 90m to start, and Kueue in main deletes pods that are not ready after 30m"
    lab.component("team", "slow", service + f"startupTimeout: 90m  {mark}")
    lab.component("team", "just", service + "startupTimeout: 30m\nprobes: {startup: {period: 7s}}")
    lab.component("team", "over", service + "startupTimeout: 30m1s  # error[slow-start]")
    lab.component("team", "probe", service + "probes: {startup: {failures: 360}}  # error[slow-start]: 1h")
    lab.component(
        "team", "run", "sidecars: [{name: a, ready: {port: 80, failures: 200}}]  # error[slow-start]"
    )
    assert_as_marked(lab, lab.check())


def test_a_default_that_is_above_the_timeout_only_warns(lab):
    lab.set(PLATFORM, "main", kueue={"podsReadyTimeout": "10m"})
    path = lab.component("team", "plain", SERVICE + "gpus: 1")
    lab.edit(path, "plain}", "plain}  # warning[slow-start]: may take 25m")
    assert_as_marked(lab, lab.check())


def test_a_run_that_needs_what_lenders_services_hold_gets_a_warning(lab):
    # By environment: the lender's quota, the GPUs of its service, and the most that the borrower can then get.
    scenarios = {
        "all": ("8", 6, 3),
        "capped": ("{gpus: 8, lend: 4}", 5, 4),
        "kept": ("{gpus: 8, lend: 2}", 6, 3),
    }
    for env, (quota, held, most) in scenarios.items():
        lab.add(f"environments/{env}.yaml", "Environment", env, "clusters: [main]")
        lab.tenant(f"{env}-lender", f"quota: {{{env}: {{h100: {quota}}}}}")
        lab.component(
            f"{env}-lender", "chat", SERVICE + f"env: {env}\ngpus: 1\nreplicas: {{min: {held}, max: 8}}"
        )
        lab.component(f"{env}-lender", "ends", f"env: {env}\ngpus: 2")
        lab.tenant(env, f"quota: {{{env}: {{h100: 2}}}}\n{BURST}")
        lab.component(env, "own", SERVICE + f"env: {env}\ngpus: 1")
        lab.component(env, "fits", BURST + f"env: {env}\ngpus: {most}")
        mark = (
            f"warning[lenders-busy]: at most {most} while the lenders' services run. services hold {held} in"
        )
        mark = "error[quota-exceeded]" if env == "kept" else mark
        lab.component(env, "waits", BURST + f"env: {env}\ngpus: {most + 1}  # {mark}")
    assert_as_marked(lab, lab.check())


def test_a_departments_limit_counts_after_its_members_services(lab):
    lab.add("environments/own.yaml", "Environment", "own", "clusters: [main]")
    lab.add("platform/lab.yaml", "Department", "lab", "quota: {own: {h100: {lend: 4}}}")
    lab.tenant("lender", "department: lab\nquota: {own: {h100: 8}}")
    lab.component("lender", "chat", SERVICE + "env: own\ngpus: 5")
    lab.tenant("guest", f"quota: {{own: {{h100: 0}}}}\n{BURST}")
    lab.component("guest", "fits", BURST + "env: own\ngpus: 3")
    lab.component("guest", "waits", BURST + "env: own\ngpus: 4  # warning[lenders-busy]: at most 3")
    assert_as_marked(lab, lab.check())


def test_lenders_are_read_only_as_far_as_a_changed_tenant_needs_them(fresh, monkeypatch):
    fresh.edit(PLATFORM, "h100: 12", "h100: 100")
    for index in range(8):
        add_tenant(fresh, f"lender{index}", 16)
        add_service(fresh, f"lender{index}", "chat", more="replicas: 2", gpus=7)
    add_tenant(fresh, "vision", traits=["burst"])
    add_run(fresh, "lender0", "broken", more="type: inference-service\ngpus: many")
    fresh.merge()
    read, load = [], borrowing.load_components
    monkeypatch.setattr(borrowing, "load_components", lambda *args: read.append(args[1]) or load(*args))

    def check(gpus):
        read.clear()
        add_run(fresh, "vision", "detect", more=BURST + f"gpus: {gpus}")
        result = fresh.check("--base", "main", "--env", "dev")
        return result.code, [finding["rule"] for finding in result.findings], len(read)

    assert check(8) == (0, [], 0)
    assert check(16) == (0, [], 4)
    assert check(32) == (0, ["lenders-busy"], 9)
    fresh.remove("tenants/lender0/broken.yaml")
    assert [finding["rule"] for finding in publish(fresh)["findings"]] == ["lenders-busy"]
