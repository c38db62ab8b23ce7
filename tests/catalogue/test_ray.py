"""What a ray-job renders and refuses. tests/containers/test_ray.py runs it."""

import pytest

from gpuplane.load import shipped
from tests.catalogue.pods import files_of, variables_of
from tests.catalogue.test_manifest import ENDS, add, manifest, ray
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

RAY = "type: ray-job\ncommand: [python]\ngpus: 1\n"
OWN_PORTS = {"client": 10001, "dashboard": 8265, "gcs-server": 6379, "metrics": 8080}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("ray"))
    lab.component("team", "plain", f"{RAY}envVars: {{A: b}}\ntraits: [metrics: {{port: metrics}}]")
    lab.component("team", "ports", f"{RAY}ports: {{http: 9000, metrics: 9090, dashboard: 8265}}")
    lab.component("team", "beside", f"{RAY}sidecars: [{{name: exporter, ports: {{metrics: 9100}}}}]")
    lab.component("team", "open", f"{RAY}envVars: {{RAY_AUTH_MODE: disabled}}")
    return lab.render()


def templates(job):
    cluster = job["spec"]["rayClusterSpec"]
    groups = (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
    return [*(group["template"] for group in groups), job["spec"]["submitterPodTemplate"]]


def containers(job):
    return [template["spec"]["containers"][0] for template in templates(job)]


def authentication(job):
    modes = {variables_of(container)["RAY_AUTH_MODE"] for container in containers(job)}
    return job["spec"]["rayClusterSpec"].get("authOptions"), modes


@pytest.mark.parametrize(
    ("name", "head", "worker"),
    [
        ("plain", OWN_PORTS, {"metrics": 8080}),
        (
            "ports",
            OWN_PORTS | {"http": 9000, "metrics": 9090},
            {"http": 9000, "metrics": 9090, "dashboard": 8265},
        ),
        ("beside", {"client": 10001, "dashboard": 8265, "gcs-server": 6379}, {}),
    ],
)
def test_the_head_always_declares_rays_ports(rendered, name, head, worker):
    found = [container.get("ports", ()) for container in containers(rendered.one("RayJob", f"/{name}-"))]
    assert [{port["name"]: port["containerPort"] for port in ports} for ports in found] == [head, worker, {}]


def test_every_pod_gets_the_variables_and_no_probe_needs_a_program(rendered):
    head, worker, submitter = containers(rendered.one("RayJob", "/plain-"))
    assert [variables_of(container)["A"] for container in (head, worker, submitter)] == ["b"] * 3
    assert all(
        "httpGet" in pod[probe] for pod in (head, worker) for probe in ("livenessProbe", "readinessProbe")
    )


def test_each_pod_has_the_scripts_that_it_runs(rendered):
    for template in templates(rendered.one("RayJob", "/plain-")):
        [container] = template["spec"]["containers"]
        command = container.get("command") or container["lifecycle"]["preStop"]["exec"]["command"]
        files = files_of(template, container)
        for path in (command[2], "/etc/gpuplane/ray/cluster.py"):
            compile(files[path], path, "exec")


def test_kuberay_makes_a_token_unless_the_author_declines(rendered):
    assert authentication(rendered.one("RayJob", "/plain-")) == ({"mode": "token"}, {"token"})
    assert authentication(rendered.one("RayJob", "/open-")) == (None, {"disabled"})


def test_a_cluster_whose_kuberay_makes_no_tokens(lab):
    lab.edit(
        "platform/platform.yaml", "{namespace: kuberay-system}", "{namespace: kuberay-system, tokens: false}"
    )
    lab.component("team", "plain", RAY)
    assert authentication(lab.render().one("RayJob")) == (None, {"disabled"})
    lab.component(
        "team", "asks", f"{RAY}envVars:\n  RAY_AUTH_MODE: token # error[invalid-value]: tokens: false"
    )
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize(("folder", "label"), [("", "gpuplane.dev/name"), (", folder: a", "cost/component")])
def test_a_head_with_checkpoints_waits_for_the_head_before_it(lab, folder, label):
    lab.component("team", "saved", "type: volume\nsize: 1Ti\nstorageClass: shared")
    lab.component("team", "tune", f"{RAY}traits: [checkpoint: {{volume: saved{folder}}}]")
    head, *_ = templates(lab.render().one("RayJob"))
    [term] = head["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    wanted = {label: head["metadata"]["labels"][label], "ray.io/node-type": "head"}
    assert term["labelSelector"] == {"matchLabels": wanted}


def test_what_pip_compiles_of_the_scripts_is_not_given_to_users(tmp_path, monkeypatch):
    copy = Repo.example(tmp_path / "shipped")
    for path in (
        "constraints.txt",
        ".github/a",
        "components/ray-job/scripts/__pycache__/head.cpython-311.pyc",
    ):
        copy.write(path, "")
    monkeypatch.setattr(shipped, "_PACKAGE", tmp_path)
    assert [path for path in shipped.shipped_files() if "/head." in path] == [
        "components/ray-job/scripts/head.py"
    ]


REFUSED = [
    "ports:\n  a: 1\n  http: 8080 # error[invalid-value]: call it metrics",
    "ports:\n  dashboard: 9000 # error[invalid-value]: Ray's own port 8265",
    "ports:\n  agent: 52365 # error[invalid-value]: Ray itself listens",
    "sidecars: [{name: redis, ports: {redis: 6379}}] # error[invalid-value]: Ray itself listens",
    "init:\n- name: first\n- name: wait-gcs-ready # error[schema]: KubeRay adds",
    "envVars:\n  A: b\n  REDIS_USERNAME: me # error[schema]: Ray's own Redis",
    "envVars:\n  A: b\n  RAY_REDIS_ADDRESS: redis # error[schema]: Ray's own Redis",
    "traits:\n- external-secret:\n    keys:\n      REDIS_USERNAME: a # error[schema]: Ray's own Redis",
    "envVars:\n  RAY_enable_autoscaler_v2: 1 # error[schema]: is fixed",
    "envVars:\n  RAY_enable_autoscaler_v2: 0",
    "envVars:\n  RAY_AUTH_TOKEN: {secret: a, key: b} # error[schema]: KubeRay makes",
    "envVars:\n  RAY_AUTH_MODE: k8s # error[invalid-value]: token or disabled",
    "envVars: {OUT: $(CHECKPOINT_DIR)/out}\ntraits: [checkpoint: {volume: saved}]",
]


def test_what_kuberay_or_ray_would_refuse(lab):
    lab.component("team", "saved", "type: volume\nsize: 1Ti\nstorageClass: shared")
    for index, spec in enumerate(REFUSED):
        lab.component("team", f"case-{index}", RAY + spec)
    assert_as_marked(lab, lab.check())


def test_what_kuberay_or_kueue_would_refuse_in_a_manifest(lab):
    small = ray(ENDS).replace("replicas: 3", "replicas: 1")
    cases = [
        small,
        small.replace("groupName: a", "groupName: head # error[schema]: Kueue keeps"),
        small.replace(ENDS, f"{ENDS}\n  activeDeadlineSeconds: 0 # error[schema]: at least 1"),
        small.replace(ENDS, f"{ENDS}\n  backoffLimit: -1 # error[schema]: at least 0"),
    ]
    for index, case in enumerate(cases):
        add(lab, f"case-{index}", manifest(case, head="lifecycle: run\ngpus: 8"))
    assert_as_marked(lab, lab.check())


def test_the_longest_name_is_kuberays(lab):
    lab.component("team", "a" * 38, RAY)
    assert len(lab.render().one("RayJob")["metadata"]["name"]) == 47
    lab.component("team", "b" * 39, RAY)
    assert [finding["file"] for finding in lab.check().findings] == [f"tenants/team/{'b' * 39}.yaml"]
