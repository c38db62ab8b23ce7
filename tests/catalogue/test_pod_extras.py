"""Ports, files, init containers and sidecars, which every type with pods has."""

import pytest

from gpuplane.model.pods import container_requests, pod_requests
from tests.catalogue.pods import files_of, variables_of
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

HELPED = """
gpus: 8
envVars: {SHARED: one}
ports: {metrics: 9090}
files:
  /etc/app/run.sh: "#!/bin/sh\\necho $(HOME) $$ é\\n"
  /etc/app/rate: 0.10
init:
  - {name: second-by-name, command: [fetch], envVars: {SHARED: two}}
  - {name: first-by-name, image: "ghcr.io/acme/tools:v1"}
sidecars:
  - {name: board, cpu: 0.5, memory: 1G, ports: {board: 6006}, ready: {port: 6006, path: /up}}
  - {name: sync, ready: {command: [test, -e, /tmp/done], period: 1m}}
"""

REFUSED = [
    "sidecars: [{name: big, cpu: 12}] # error[invalid-value]: leave the main container nothing",
    "sidecars: [{name: main}] # error[invalid-value]: two containers are called main",
    "init: [{name: a}, {name: a}] # error[invalid-value]: two containers are called a",
    "ports: {a: 80, b: 80} # error[invalid-value]: port 80 twice",
    "ports: {far-too-long-for-a-port: 80} # error[invalid-value]: 15 characters",
    "sidecars: [{name: a, ready: {path: /up}}] # error[invalid-value]: needs a port or a command",
    "sidecars: [{name: a, ready: {port: 80, command: [up]}}] # error[invalid-value]: not both",
    "sidecars: [{name: a, gpus: 1}] # error[unknown-field]",
    "sidecars: [{name: a, image: 'evil.example.com/x:v1'}] # error[registries]",
    "init: [{name: a, envVars: {NVIDIA_VISIBLE_DEVICES: all}}] # error[platform-field]",
    "user: jovyan # error[invalid-value]: must be the user's number",
    "user: 0 # error[invalid-value]: use the trait run-as-root",
    "user: 1001:2147483648 # error[invalid-value]: the largest id is 2147483647",
    "files: {relative.txt: x} # error[invalid-value]",
    "files: {/tmp: x} # error[schema]: two things are mounted at /tmp",
    f"files: {{/a: {'é' * 20000}, /b: {'x' * 25537}}} # error[invalid-value]: 65537 bytes",
]


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("extras"))
    lab.component("team", "plain", "gpus: 8")
    lab.component("team", "helped", HELPED)
    for name, text in (("one", "a"), ("two", "b")):
        lab.component("team", name, f"type: inference-service\ngpus: 1\nfiles: {{/etc/x: {text}}}")
    return lab.render()


def test_helpers_take_nothing_beyond_the_pods_budget(rendered):
    pod = rendered.pod("/helped-")
    assert pod_requests(pod) == pod_requests(rendered.pod("/plain-"))
    assert container_requests(pod["containers"][0])["cpu"] == 96000 - 500 - 100
    for helper in pod["initContainers"]:
        assert "nvidia.com/gpu" not in container_requests(helper)
        assert variables_of(helper)["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_init_containers_keep_their_order_and_sidecars_follow(rendered):
    helpers = rendered.pod("/helped-")["initContainers"]
    assert [(each["name"], each.get("restartPolicy"), variables_of(each)["SHARED"]) for each in helpers] == [
        ("second-by-name", None, "two"),
        ("first-by-name", None, "one"),
        ("board", "Always", "one"),
        ("sync", "Always", "one"),
    ]
    assert [each["image"] for each in helpers[:2]] == ["ghcr.io/acme/app:v1", "ghcr.io/acme/tools:v1"]
    assert helpers[2]["startupProbe"]["httpGet"] == {"path": "/up", "port": 6006}
    assert helpers[3]["startupProbe"]["periodSeconds"] == 60


def test_files_reach_every_container_as_typed(rendered):
    [job] = rendered.objects("/helped-")
    template = job["spec"]["template"]
    for container in (*template["spec"]["containers"], *template["spec"]["initContainers"]):
        assert files_of(template, container) == {
            "/etc/app/run.sh": "#!/bin/sh\necho $(HOME) $$ é\n",
            "/etc/app/rate": "0.10",
        }


def test_a_services_files_are_in_its_pod_template_so_that_a_change_rolls_it(rendered):
    templates = [rendered.one("Deployment", name=name)["spec"]["template"] for name in ("one", "two")]
    assert [files_of(each, each["spec"]["containers"][0]) for each in templates] == [
        {"/etc/x": "a"},
        {"/etc/x": "b"},
    ]


def test_refusals(lab):
    for index, spec in enumerate(REFUSED):
        lab.component("team", f"case-{index}", spec)
    assert_as_marked(lab, lab.check())
