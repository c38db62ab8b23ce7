"""What is rendered so that a replica finishes its requests. tests/containers runs it."""

import pytest

from tests.catalogue.test_serving import pods_of, servers_of
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

LLM = "type: llm-service\nmodel: /m\nvolumes: {models: /m}\ngpus: 2\n"
VLLM = "ghcr.io/acme/vllm/vllm-openai"
NEW, OLD = f"{LLM}image: {VLLM}:v0.18.0\n", f"{LLM}image: {VLLM}:v0.17.1\n"
CALLERS, FIRST_POD = ":1F40 [0-9A-F:]* 01", ":733D 01"
# For each pod, the canary's first: its --shutdown-timeout, and the seconds or connections for which SIGTERM waits.
CASES = {
    "type: inference-service\ngpus: 1": [(None, 5)],
    "type: inference-service\ngpus: 1\ngracePeriod: 4s": [(None, 2)],
    "type: kserve-model\ngpus: 1": [(None, 5)],
    NEW: [(55, 5)],
    f"{LLM}image: {VLLM}-rocm:v1.0.0-x86@sha256:{'a' * 64}\ngracePeriod: 2m": [(115, 5)],
    OLD: [(None, CALLERS)],
    f"{LLM}image: {VLLM}:v0.9.2": [(None, CALLERS)],
    f"{LLM}image: {VLLM}:very-new": [(None, CALLERS)],
    f"{LLM}image: ghcr.io/acme/ours:v3.0.0": [(None, CALLERS)],
    f"{LLM}args: [--shutdown_timeout, 9]": [(None, 5)],
    f"{NEW}args: [--shutdown-timeout=9]": [(None, 5)],
    f"{NEW}args: [-dp, 2]": [(55, CALLERS)],
    f"{NEW}args: [-dp, 2, --api-server-count, 1]": [(55, 5)],
    f"{NEW}nodes: 2": [(55, 5), (None, FIRST_POD)],
    f"{OLD}nodes: 2\nport: 80\nargs: [--master-port, 255]": [
        (None, ":0050 [0-9A-F:]* 01"),
        (None, ":00FF 01"),
    ],
    f"{NEW}nodes: 2\ncommand: [own]": [(None, 5), (None, 60)],
    f'{NEW}traits: [canary: {{image: "{VLLM}:v0.17.1"}}]': [(None, CALLERS), (55, 5)],
    f'{OLD}traits: [canary: {{image: "{VLLM}:v0.26.0"}}]': [(55, 5), (None, CALLERS)],
}


def with_models(lab):
    lab.component("team", "models", "type: volume\nsize: 1Ti\nstorageClass: shared")
    return lab


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = with_models(Repo.lab(tmp_path_factory.mktemp("stopping")))
    lab.edit("tenants/team/tenant.yaml", "gpus: 32", "gpus: 320")
    for index, spec in enumerate(CASES):
        lab.component("team", f"case-{index}", spec)
    result = lab.render()
    assert result.findings == []
    return result


def stopping(main):
    timeouts = [int(word.split("=")[1]) for word in main.get("command", ()) if "--shutdown-timeout=" in word]
    [(kind, hook)] = main["lifecycle"]["preStop"].items()
    [timeout] = timeouts or [None]
    return timeout, hook["seconds"] if kind == "sleep" else hook["command"][-1].split("'")[1].strip()


@pytest.mark.parametrize(("index", "expected"), list(enumerate(CASES.values())))
def test_each_image_stops_in_a_way_that_it_knows(rendered, index, expected):
    servers = servers_of(rendered.objects(f"/case-{index}.yaml"))
    assert [stopping(main) for server in servers for _, main in pods_of(server)] == expected


def test_a_vllm_that_has_no_shutdown_timeout_cannot_be_given_one(lab):
    image = f"image: {VLLM}:v0.17.1 # error[invalid-value]: needs vLLM 0.18"
    with_models(lab).component("team", "old", f"{LLM}args: [--shutdown-timeout, '50']\n{image}")
    assert_as_marked(lab, lab.check())


def test_a_vllm_that_cannot_span_nodes_is_refused(lab):
    refused = "# error[invalid-value]: needs vLLM 0.11.1"
    with_models(lab).component("team", "enough", f"{LLM}nodes: 2\nimage: {VLLM}:v0.11.1")
    lab.component("team", "old", f"{LLM}nodes: 2\nimage: {VLLM}:v0.11.0 {refused}")
    lab.component("team", "tried", f'{NEW}nodes: 2\ntraits: [canary: {{image: "{VLLM}:v0.10.2"}}] {refused}')
    assert_as_marked(lab, lab.check())
