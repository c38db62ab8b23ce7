"""The launchers, sweeps, schedules and Ray."""

import itertools
import json
import sys

import pytest

from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import parse as quantity
from tests.catalogue.pods import output_of, variables_of
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

LAUNCHERS = ("job", "jobset", "trainjob", "pytorchjob", "mpijob")
SHOW = f"""["{sys.executable}", -c, "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"]"""
AWKWARD = ["it's", 'a "b"  c', "$(LR)", "$$ `false` *", "", "two\nlines"]
RAY = "type: ray-job\ncommand: [python]\n"
SWEEP = "type: sweep\ngpus: 1\ncommand: [train]\n"


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("runs"))
    lab.set("tenants/team/tenant.yaml", "team", podSecurity="restricted")
    for launcher in LAUNCHERS:
        lab.component("team", launcher, f"gpus: 32\nlauncher: {launcher}\ntimeLimit: 1h")
        lab.component("team", f"one-{launcher}", f"launcher: {launcher}\nretries: 0")
    grid = f"{{LR: [1e-5, 0.10], TEXT: {json.dumps(AWKWARD)}}}"
    args = "args: [--lr=$(LR), $(TEXT), $(LR)/$(LR)/$(TRIAL), $(OTHER), $(]"
    lab.component(
        "team", "grid", f"type: sweep\ngpus: 2\ncommand: {SHOW}\n{args}\ngrid: {grid}\nparallel: 16"
    )
    lab.component("team", "ray", f"{RAY}gpus: 32")
    lab.component("team", "sized", f"{RAY}gpus: 2\nnodes: 2\ncpu: 4")
    lab.set("platform/platform.yaml", "main", pods={"envVars": {"SITE": "north"}})
    words = [*AWKWARD, "$(RATE)x", "$(SITE)", "$(a-b)", "$$(RATE)", "$(USER)", "é🙂"]
    args = f"args: {json.dumps(words, ensure_ascii=False)}\nenvVars: {{RATE: 0.10, a-b: c}}"
    lab.component("team", "driver", f"type: ray-job\ngpus: 0\ncommand: {SHOW}\n{args}")
    return lab.render()


@pytest.mark.parametrize(
    ("launcher", "kind", "path", "leader"),
    [
        ("job", "Job", "", "{0}-0.{0}"),
        ("jobset", "JobSet", "replicatedJobs.0.template.spec", "{0}-node-0-0.{0}"),
        ("trainjob", "TrainingRuntime", "template.spec.replicatedJobs.0.template.spec", "{0}-node-0-0.{0}"),
        ("pytorchjob", "PyTorchJob", "pytorchReplicaSpecs.Worker", "{0}-worker-0"),
    ],
)
def test_each_rank_knows_itself_and_its_leader(rendered, launcher, kind, path, leader):
    body = rendered.one(kind, f"/{launcher}-")
    holder = body["spec"]
    for step in filter(None, path.split(".")):
        holder = holder[int(step) if step.isdigit() else step]
    variables = variables_of(holder["template"]["spec"]["containers"][0], index=3)
    assert {name: value for name, value in variables.items() if name.startswith("PET_")} == {
        "PET_NNODES": "4",
        "PET_NPROC_PER_NODE": "8",
        "PET_NODE_RANK": "3",
        "PET_MASTER_ADDR": leader.format(body["metadata"]["name"]),
        "PET_MASTER_PORT": "29500",
    }


def test_what_kueue_queues_has_the_time_limit(rendered):
    for launcher, kind in zip(LAUNCHERS, ("Job", "JobSet", "TrainJob", "PyTorchJob", "MPIJob"), strict=True):
        labels = rendered.one(kind, f"/{launcher}-")["metadata"]["labels"]
        assert labels["kueue.x-k8s.io/max-exec-time-seconds"] == "3660"


def test_a_runtime_is_synced_before_its_trainjob(rendered):
    runtime, job = (rendered.one(kind, "/trainjob-") for kind in ("TrainingRuntime", "TrainJob"))
    assert job["spec"]["runtimeRef"]["name"] == runtime["metadata"]["name"]
    assert runtime["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] == "-1"
    assert "annotations" not in job["metadata"]


def test_operators_that_count_otherwise_are_given_the_same_retries(rendered):
    many, none = (rendered.one("PyTorchJob", name)["spec"] for name in ("/pytorchjob-", "/one-pytorchjob-"))
    assert many["runPolicy"]["backoffLimit"] == 4 * 2 + 1
    assert none["runPolicy"]["backoffLimit"] == 1
    assert {spec["pytorchReplicaSpecs"]["Worker"]["restartPolicy"] for spec in (many, none)} == {"OnFailure"}


def test_mpis_launcher_is_one_of_the_nodes(rendered):
    for name, counts in (("/mpijob-", {"Launcher": 1, "Worker": 3}), ("/one-mpijob-", {"Launcher": 1})):
        roles = rendered.one("MPIJob", name)["spec"]["mpiReplicaSpecs"]
        assert {role: each["replicas"] for role, each in roles.items()} == counts


def test_each_trial_gets_its_own_values_exactly_as_typed(rendered, tmp_path):
    job = rendered.one("Job", "/grid-")["spec"]
    assert (job["completions"], job["parallelism"], job["backoffLimitPerIndex"]) == (12 + 11, 12, 1)
    assert not {"maxFailedIndexes", "backoffLimit"} & set(job)
    for index, (rate, text) in enumerate(itertools.product(("1e-5", "0.10"), AWKWARD)):
        arguments, variables = json.loads(output_of(job["template"], tmp_path, index))
        assert arguments == [f"--lr={rate}", text, f"{rate}/{rate}/{index}", "$(OTHER)", "$("]
        assert (variables["LR"], variables["TEXT"]) == (rate, text)
    assert not any(output_of(job["template"], tmp_path, spare) for spare in (12, 22))


def ray_pods(body):
    cluster = body["spec"]["rayClusterSpec"]
    holders = (cluster["headGroupSpec"], cluster["workerGroupSpecs"][0])
    templates = [*(each["template"] for each in holders), body["spec"]["submitterPodTemplate"]]
    return [pod_requests(each["spec"]) for each in templates]


def test_rays_head_and_submitter_fit_beside_a_worker_that_has_a_whole_node(rendered):
    pods = ray_pods(rendered.one("RayJob", "/ray-"))
    for resource, node in (("cpu", "96"), ("memory", "1024Gi"), ("nvidia.com/gpu", "8")):
        assert sum(each.get(resource, 0) for each in pods) == quantity(node)


def test_ray_leaves_a_stated_size_alone(rendered):
    _, worker, _ = ray_pods(rendered.one("RayJob", "/sized-"))
    assert (worker["cpu"], worker["memory"]) == (quantity(4), quantity("123.5Gi"))


def test_rays_driver_gets_its_arguments_as_a_container_would(rendered, tmp_path):
    spec = rendered.one("RayJob", "/driver-")["spec"]
    head = spec["rayClusterSpec"]["headGroupSpec"]["template"]
    arguments, _ = json.loads(
        output_of(head, tmp_path, command=[sys.executable, *spec["entrypoint"].split()[1:]])
    )
    assert arguments == [
        *(word.replace("$$", "$") for word in AWKWARD),
        "0.10x",
        "north",
        "c",
        "$(RATE)",
        "workload",
        "é🙂",
    ]


def scheduled(schedule, mark=""):
    return f'type: scheduled-job\ngpus: 8\nschedule: "{schedule}"' + (mark and f" # error[schema]: {mark}")


CASES = [
    *(f"launcher: {each}\ngpus: 40 # error[quota-exceeded]: 40 h100" for each in LAUNCHERS),
    "launcher: mpijob\ntraits: [run-as-root] # error[invalid-value]: other than root",
    f"{RAY}gpus: 32\ncpu: 96 # error[quota-exceeded]: needs 385.25 CPUs",
    "type: ray-job\ngpus: 1\ncommand: [] # error[invalid-value]",
    f"{SWEEP}grid: {{}} # error[invalid-value]: at least one",
    f"{SWEEP}grid:\n  A: [] # error[invalid-value]",
    f"{SWEEP}grid:\n  A: [1]\n  GROUPS: [1] # error[invalid-value]: GROUPS is set already",
    f"{SWEEP}grid:\n  A: [1] # error[invalid-value]: A is set already\nenvVars: {{A: b}}",
    f"{SWEEP}grid: {{A: [1]}}\nenvVars: {{a.b: c}} # error[invalid-value]: would drop a.b",
    f"{SWEEP}grid: {{A: {list(range(100))}, B: {list(range(100))}}}",
    f"{SWEEP}grid: {{A: {list(range(100))}, B: {list(range(101))}}} # error[invalid-value]: 10100 trials",
    f"{SWEEP}grid: {{A: [{'x' * 123000}]}} # error[invalid-value]: 120 KiB",
    *map(scheduled, ("@daily", "*/15 0-6,22 1 JAN-mar ?", "0 0 29 2 *", "0 0 31 2 mon", "5/20 * * * 0")),
    scheduled("* * * *", "five fields, not 4"),
    scheduled("60 * * * *", "minute is from 0 to 59, not 60"),
    scheduled("0 0 * * 7", "from 0 to 6, not 7"),
    scheduled("0 22-6 * * *", "go upwards"),
    scheduled("*/0 * * * *", "go upwards"),
    scheduled("0 0 1,,2 * *", "cannot be 1,,2"),
    scheduled("0 0 31 apr,jun *", "never run"),
    scheduled("TZ=UTC 0 0 * * *", "goes in timeZone"),
    scheduled("@daily") + "\ntimeZone: Local # error[schema]: no time zone Local",
    scheduled("@daily").replace("gpus: 8", "gpus: 9 # error[pod-too-large]"),
]


def test_what_is_refused_and_what_is_not(lab):
    for index, spec in enumerate(CASES):
        lab.component("team", f"case-{index}", spec)
    assert_as_marked(lab, lab.check())


def test_what_a_cluster_lacks_is_refused_once_where_it_was_chosen(lab):
    lab.set("platform/platform.yaml", "main", addons=["mpi-operator", "kuberay"], distribution="openshift")
    for launcher in ("jobset", "trainjob", "pytorchjob"):
        lab.component("team", launcher, f"launcher: {launcher} # error[missing-addon]")
    lab.component("team", "mpi", "launcher: mpijob # error[invalid-value]: OpenShift")
    lab.component("team", "root", "traits: [run-as-root] # error[openshift-constraint]: user 0")
    lab.component(
        "team", "ray", "type: ray-job # error[invalid-value]: setting namespace\ncommand: [x]\ngpus: 1"
    )
    assert_as_marked(lab, lab.check())
