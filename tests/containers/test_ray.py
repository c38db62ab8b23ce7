"""Ray jobs under the real KubeRay, on an old Ray and a new one. With KUEUE_BIN, the real Kueue admits them."""

import json
import os
import urllib.request
from contextlib import suppress
from urllib.error import HTTPError

import pytest
import yaml

from tests.containers.bench import NAMESPACE, new_repo, running
from tests.support.repo import PROJECT
from tests.testbed import kuberay
from tests.testbed.client import ApiError, condition, holds, ref
from tests.testbed.connections import connections
from tests.testbed.control_plane import control_plane
from tests.testbed.kueue import API, admit, control_plane_with_kueue, preempt
from tests.testbed.network_policies import Endpoint, allowed
from tests.testbed.nodes.sandbox import GATEWAY
from tests.testbed.upstream import crds

pytestmark = pytest.mark.large_images

NEW, OLD = "ghcr.io/acme/ray:v1", "ghcr.io/acme/ray-old:v1"
BOTH = pytest.mark.parametrize("image", [NEW, OLD], ids=["new", "old"])
SLOW = 900

REPORT = """
import json, os, socket, sys, time, ray
ray.init()

@ray.remote(num_gpus=4, num_cpus=0)
class Worker:
    def report(self):
        return [socket.gethostname(), len(ray.get_gpu_ids()), os.environ["GREETING"], open("/etc/note").read()]

workers = [Worker.remote(), Worker.remote()]
reports = sorted(ray.get([worker.report.remote() for worker in workers]))
print("REPORT", json.dumps([sys.argv[1:], os.environ["GREETING"], reports]))
while not os.path.exists("/tmp/go-on"):
    time.sleep(0.5)
"""
# It saves slowly, needs the workers to do so, and then exits with 0, as many training loops do.
TRAIN = """
import os, pathlib, signal, sys, time, ray
ray.init()
saved = pathlib.Path(os.environ["CHECKPOINT_DIR"], "saved")
if saved.exists():
    print("RESUMED", saved.read_text(), "with", ray.cluster_resources()["GPU"], "GPUs")
    sys.exit()

@ray.remote(num_gpus=1, num_cpus=0)
class Model:
    def weights(self):
        return "weights"

signals = []
signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
model = Model.remote()
print("TRAINING", ray.get(model.weights.remote()))
while not signals:
    time.sleep(0.2)
time.sleep(40)
another = Model.remote()
old, new = ray.get([model.weights.remote(), another.weights.remote()])
saved.write_text(f"{old} and {new} after {len(signals)} signal")
"""
# It fails when its actor dies, and succeeds the second time that it starts on a head.
FRAGILE = """
import os, sys, time, ray
ray.init()
if os.path.exists("/tmp/started"):
    sys.exit(print("AGAIN with", ray.cluster_resources()["GPU"], "GPUs"))
open("/tmp/started", "w")

@ray.remote(num_gpus=1, num_cpus=0)
class Model:
    def step(self):
        time.sleep(0.5)

model = Model.remote()
ray.get(model.step.remote())
print("TRAINING")
while True:
    ray.get(model.step.remote())
"""


def start_plane(folder):
    if not os.environ.get("KUEUE_BIN"):
        return control_plane(folder, [*crds("kueue"), *kuberay.definitions()])
    kinds = yaml.safe_load((PROJECT / "components/kinds.yaml").read_text())
    ray = [kind for kind in kinds if kind["kind"] == "RayJob"]
    return control_plane_with_kueue(folder, kuberay.definitions(), ray)


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    kuberay.binary()
    folder = tmp_path_factory.mktemp("ray")
    repo = new_repo(folder / "repo")
    repo.set("platform/lab.yaml", "main", addons=[{"kuberay": {"namespace": "kuberay-system"}}])
    with running(repo, folder, start_plane) as bench, kuberay.operator(bench.sandbox, bench.plane):
        yield bench


class Run:
    """A deployed ray-job whose command is a Python program."""

    def __init__(self, bench, name, image, program, **more):
        self.bench, self.name = bench, name
        spec = {
            "type": "ray-job",
            "env": "prod",
            "image": image,
            "gpus": 4,
            "command": ["python", "/main.py"],
        }
        spec |= {"head": {"cpu": "0.25", "memory": "1Gi"}, "cpu": "0.25", "memory": "1Gi"} | more
        spec["files"] = {"/main.py": program} | more.get("files", {})
        if "traits" in more:
            volume = {"type": "volume", "env": "prod", "size": "1Gi", "storageClass": "shared"}
            bench.repo.add("tenants/team/saved.yaml", "Component", "saved", volume)
        bench.repo.add(f"tenants/team/{name}.yaml", "Component", name, spec)
        self.rendered = bench.deploy()
        self.job = self.rendered.one("RayJob")
        if not bench.has_kueue:
            admit(bench.client, self.job)

    def pods(self, role):
        pods = self.bench.pods(self.name)
        return [pod for pod in pods if pod["metadata"]["labels"].get("ray.io/node-type", "submitter") == role]

    def status(self):
        return self.bench.client.get(self.job).get("status", {})

    def log(self):
        started = [pod for pod in self.pods("submitter") if pod["status"]["phase"] != "Pending"]
        # A preemption deletes the submitter at any moment.
        with suppress(ApiError):
            return "".join(self.bench.logs(pod, "submitter") for pod in started)
        return ""

    def line(self, word):
        """The rest of the driver's line that starts with this word, once there is one."""

        def found():
            ended = self.status().get("jobDeploymentStatus") in ("Complete", "Failed", "ValidationFailed")
            lines = [line for line in self.log().splitlines() if line.startswith(word)]
            assert lines or not ended, f"{self.status()}\n{self.log()}"
            return lines

        return self.bench.wait(f"the driver to print {word}", found, SLOW)[0].removeprefix(word).strip()

    def ending(self):
        """How it ended and how many tries failed, once its Ray cluster has gone too."""

        def has_ended():
            status = self.status()
            return status.get("jobDeploymentStatus") in ("Complete", "Failed") and status

        status = self.bench.wait("the job to end", has_ended, SLOW)
        self.bench.wait("its cluster to go", lambda: not self.pods("head") + self.pods("worker"))
        return status["jobDeploymentStatus"], status["failed"]

    def workload(self):
        [workload] = self.bench.client.list(API, "Workload", NAMESPACE)
        return workload

    def evict(self, *pods):
        for pod in pods:
            eviction = ref("policy/v1", "Eviction", pod["metadata"]["name"], NAMESPACE)
            self.bench.client.request("POST", f"{self.bench.client.path(pod)}/eviction", eviction)

    def preempt_and_admit(self):
        """Admits it again as soon as its quota is free, which is while its pods still run."""
        client = self.bench.client
        if self.bench.has_kueue:
            client.patch(self.workload(), {"spec": {"active": False}})
        else:
            preempt(client, self.job)
        client.wait(
            self.job, "to be suspended", lambda job: job["status"]["jobDeploymentStatus"] == "Suspended"
        )
        if self.bench.has_kueue:
            client.patch(self.workload(), {"spec": {"active": True}})
        else:
            admit(client, self.job)

    def kill(self, pod, program):
        """Ends one of Ray's programs in a pod, as the kernel does when memory runs out."""
        self.bench.exec(pod, "sh", "-c", f"kill -9 $(pidof {program})")


def answer(pod, port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(f"http://{pod['status']['podIP']}:{port}{path}", timeout=60).status
    except HTTPError as error:
        return error.code


@BOTH
def test_tasks_run_on_the_workers_and_the_policies_allow_what_they_need(bench, image):
    variables = {"GREETING": "hello", "RAY_ADDRESS": "auto", "http_proxy": "http://localhost:9"}
    more = {"files": {"/etc/note": "a note"}, "args": ["it's $(GREETING)"], "ports": {"http": 9000}}
    with connections() as opened:
        run = Run(bench, "tasks", image, REPORT, gpus=8, envVars=variables, **more)
        report, pods = json.loads(run.line("REPORT")), bench.pods("tasks")
    [head], workers = run.pods("head"), run.pods("worker")
    on_workers = [[pod["metadata"]["name"], 4, "hello", "a note"] for pod in workers]
    assert report == [["it's hello"], "hello", on_workers]
    assert answer(head, 8265, "/api/jobs/") == (401 if image == NEW else 200)
    assert [answer(pod, 8080, "/metrics") for pod in (head, *workers)] == [200] * 3
    if bench.has_kueue:
        assert holds(run.workload(), "Admitted")
    bench.exec(head, "touch", "/tmp/go-on")
    assert run.ending() == ("Complete", 0)

    # The sandbox's own address is that of the DNS, of the operator, and of the kubelets, which no policy stops.
    known = {pod["status"]["podIP"]: Endpoint(NAMESPACE, pod["metadata"]["labels"]) for pod in pods}
    sources, targets = (
        known | {GATEWAY: Endpoint("kuberay-system")},
        known | {GATEWAY: Endpoint("kube-system")},
    )
    needed = {item for item in opened if item[1] in targets and (item[0], item[2]) != (GATEWAY, 52365)}
    assert {53, 6379, 8265} < {port for _, _, port, _ in needed}
    objects = run.rendered.objects()
    assert [
        item for item in needed if not allowed(objects, sources[item[0]], targets[item[1]], *item[2:])
    ] == []
    assert not allowed(objects, Endpoint("other"), known[head["status"]["podIP"]], 8265)


def test_a_failing_driver_is_tried_as_often_as_asked_and_tokens_can_be_off(bench):
    program = "import sys; print('NO DATA'); sys.exit(3)"
    run = Run(bench, "failing", NEW, program, retries=1, envVars={"RAY_AUTH_MODE": "disabled"})
    assert run.ending() == ("Failed", 2)
    assert "exit code 3" in run.status()["message"]
    assert run.log().count("\nNO DATA\n") == 2  # in the log, and in Ray's summary of it


def saving(bench, name, image):
    run = Run(bench, name, image, TRAIN, traits=[{"checkpoint": {"volume": "saved", "retries": 0}}])
    run.line("TRAINING")
    return run


RESUMED = "weights and weights after 1 signal with 4.0 GPUs"


@BOTH
def test_a_preempted_driver_saves_with_its_workers_and_resumes(bench, image):
    run = saving(bench, "preempted", image)
    run.preempt_and_admit()
    assert run.line("RESUMED") == RESUMED
    assert run.ending() == ("Complete", 0)


def test_a_drain_of_all_its_pods_uses_no_retry(bench):
    run = saving(bench, "drained", NEW)
    run.evict(*bench.pods("drained"))
    assert run.line("RESUMED") == RESUMED
    assert run.ending() == ("Complete", 0)


def test_a_driver_saves_when_an_edit_replaces_its_run(bench):
    run = saving(bench, "edited", NEW)
    bench.client.delete(run.job)
    bench.client.wait_gone(run.job)
    traits = [{"checkpoint": {"volume": "saved", "folder": run.job["metadata"]["name"]}}]
    assert Run(bench, "edited", NEW, TRAIN, traits=traits).line("RESUMED") == RESUMED


def test_a_drained_head_starts_again_beside_the_same_workers(bench):
    run = saving(bench, "beheaded", NEW)
    run.evict(*run.pods("head"))
    assert run.line("RESUMED") == RESUMED
    assert "the head's pod was replaced" in run.log()
    assert run.ending() == ("Complete", 0)


@BOTH
def test_a_drained_worker_uses_no_retry(bench, image):
    run = Run(bench, "fragile", image, FRAGILE)
    run.line("TRAINING")
    ready = bench.has_kueue and condition(run.workload(), "PodsReady")
    run.evict(*run.pods("worker"))
    assert run.line("AGAIN") == "with 4.0 GPUs"
    assert run.ending() == ("Complete", 0)
    if bench.has_kueue:
        assert ready["status"] == "True" and condition(run.workload(), "PodsReady") == ready


@pytest.mark.parametrize(("role", "program"), [("worker", "raylet"), ("head", "gcs_server")])
def test_a_crash_uses_a_retry(bench, role, program):
    run = Run(bench, "crashing", NEW, FRAGILE)
    run.line("TRAINING")
    run.kill(*run.pods(role), program)
    assert run.ending() == ("Failed", 1)
    assert ("ray.exceptions.Actor" if role == "worker" else "the head crashed") in run.log()
