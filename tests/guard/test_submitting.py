"""`run` against the real API server and guard: what it creates, and what it leaves when it fails."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta
from math import inf

import pytest

from gpuplane.cluster.client import Client
from gpuplane.cluster.connections import Selection
from gpuplane.live.runs.cleanup import clean_up
from gpuplane.live.runs.submit import Submitter
from gpuplane.live.runs.target import find_target
from tests.guard.conftest import IMAGE, NAMESPACE
from tests.testbed.client import ApiError, ref
from tests.testbed.kueue_records import Records
from tests.testbed.processes import wait_for
from tests.testbed.queues import wait_for_workload
from tests.testbed.relay import relayed

RUN = ("team", f"--image={IMAGE}", "--code=.", "--detach")
KINDS = [("batch/v1", "Job"), ("v1", "Service"), ("v1", "Secret"), ("networking.k8s.io/v1", "NetworkPolicy")]
NO_JOBS = 'package main\n\ndeny_no_mining contains "the cluster has a newer rule" if input.kind == "Job"\n'


@pytest.fixture
def ada(site, tmp_path):
    member = site.member(tmp_path)
    member.write("train.py", f"# {tmp_path.name}\n")
    return member


def submitted(site):
    selector = {"gpuplane.dev/submitted": "true"}
    found = (obj for kind in KINDS for obj in site.admin.list(*kind, NAMESPACE, selector))
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in found}


def new_kinds(site, before):
    return sorted(kind for kind, _ in submitted(site).keys() - before.keys())


@pytest.mark.parametrize(
    "fields",
    [
        *(f"gpus=16 launcher={name}" for name in ("job", "jobset", "trainjob", "pytorchjob", "mpijob")),
        "type=ray-job gpus=16",
        "type=sweep grid.LR=[a,b]",
        "type=notebook",
        "gpus=0 volumes.data=/data files./etc/conf=a",
        "gpus=16 hardware=h100-racked traits=[burst,run-as-root,{topology:{within:rack}}]",
        "gpus=16 traits=[rdma,{checkpoint:{volume:data}}]",
        "hardware=h100-spot traits=[spot-tolerant]",
        "ports.http=9000 traits=[metrics,{external-secret:{keys:{TOKEN:hub/token}}}]",
    ],
)
def test_the_guard_takes_what_the_gate_has_passed(ada, fields):
    words = (word.replace(":", ": ") for word in fields.split())
    name = ada.reads("run", *RUN, *words, "--", "python", "train.py")["name"]
    [run] = (run for run in ada.reads("runs", "team", "--mine")["runs"] if run["name"] == name)
    assert run["phase"] not in ("failed", "unknown")


def test_a_refusal_by_the_guard_leaves_nothing(site, ada):
    objects, before = deepcopy(site.guard), submitted(site)
    [data] = (obj["data"] for obj in objects if obj["kind"] == "ConfigMap")
    data["newer.rego"] = NO_JOBS
    with site.other_guard(objects):
        wait_for("the guard", lambda: is_guarded(site))
        result = ada.types("run", *RUN, "--gpus=16")
    assert result.code == 1
    assert "guard refuses" in result.err
    assert "error[no-mining]: the cluster has a newer rule" in result.err
    assert new_kinds(site, before) == []


def is_guarded(site):
    try:
        return site.ada.create(ref("v1", "ConfigMap", "probe", NAMESPACE), dry_run=True)
    except ApiError:
        return False


@pytest.mark.slow
def test_wherever_the_connection_is_lost_a_run_is_whole_or_absent(site, ada):
    def attempt(name, most):
        relay.restore(most)
        ada.write("train.py", name)
        return ada.types("run", *RUN, "--gpus=16", f"--name={name}")

    with relayed(ada) as relay:
        assert attempt("uncut", inf).code == 0
        total = relay.sent
        results = {f"cut-{n}": attempt(f"cut-{n}", total * (n / 13) ** 2) for n in range(1, 13)}
        # What was under way when the last was cut has then arrived.
        assert attempt("uncut", inf).code == 0
    live = submitted(site)
    jobs = {
        obj["metadata"]["labels"]["cost/component"]: obj for (kind, _), obj in live.items() if kind == "Job"
    }
    for name, result in results.items():
        assert "Traceback" not in result.err
        if job := jobs.get(name):
            assert result.code == 0 or "may have been created" in result.err, result.err
            assert ("Secret", f"{job['metadata']['labels']['gpuplane.dev/code']}-00") in live
            assert ("Service", job["spec"]["template"]["spec"]["subdomain"]) in live
        else:
            assert result.code == 3, result.err
    assert 0 < len(jobs.keys() & results.keys()) < len(results)


@pytest.mark.parametrize(("request_name", "kind"), [("create", "Job"), ("merge", "Secret")])
def test_ctrl_c_while_it_submits_leaves_nothing(site, ada, monkeypatch, request_name, kind):
    request, before = getattr(Client, request_name), submitted(site)

    def interrupted(client, body, *more, **options):
        result = request(client, body, *more, **options)
        if body["kind"] == kind:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(Client, request_name, interrupted)
    flags = ("--env=prod", f"--kubeconfig={ada.variables['KUBECONFIG']}", f"--code={ada.folder}")
    assert site.repo.run("run", *RUN, *flags).code == 130
    wait_for("its objects to go", lambda: not new_kinds(site, before))


def test_what_has_expired_is_deleted_and_nothing_else(site, ada):
    waiting, cancelled = (
        site.admin.get(
            ref("batch/v1", "Job", ada.reads("run", *RUN, "hardware=h100-racked")["name"], NAMESPACE)
        )
        for _ in range(2)
    )
    if not (site.folder / "plane/kueue.log").exists():
        Records(site.admin).write(cancelled)
    wait_for_workload(site.admin, cancelled, "to be queued", bool)
    ada.does("cancel", f"team/{cancelled['metadata']['name']}")
    left, own = (ref("v1", "Secret", name, NAMESPACE) for name in ("code-left-00", "own"))
    left["metadata"]["labels"] = {"gpuplane.dev/submitted": "true", "gpuplane.dev/code": "code-left"}
    [code] = (
        obj
        for obj in submitted(site).values()
        if waiting["metadata"]["uid"] in str(obj["metadata"].get("ownerReferences"))
    )
    for secret in (left, own):
        site.ada.create(secret)

    def remaining(later):
        selection = Selection("prod", kubeconfig=ada.variables["KUBECONFIG"])
        observer = Submitter(site.repo.root, selection, "team", False, datetime.now(UTC).date()).observer
        clean_up(find_target(observer, waiting["metadata"]["name"]), datetime.now(UTC) + later)
        return [obj for obj in (waiting, code, own, cancelled, left) if site.admin.get(obj)]

    assert remaining(timedelta(minutes=50)) == [waiting, code, own, cancelled, left]
    assert remaining(timedelta(days=6.9)) == [waiting, code, own, cancelled]
    assert remaining(timedelta(days=7.1)) == [waiting, code, own]
