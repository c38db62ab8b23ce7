"""Values that NVIDIA's programs, External Secrets and Kueue would refuse, and the DCGM exporter's settings."""

import pytest

from tests.clouds.pools import add_work, with_pool
from tests.support.marks import assert_as_marked
from tests.support.repo import document

NODES = "\nresource: nvidia.com/gpu\nnode: {gpus: 4, cpu: 56, memory: 448Gi%s}\nnodeLabels: {example.com/pool: p%d}"
KEY_VAULT = 'addons: [external-secrets: {store: vault, separator: "--"}]'


def test_hardware_that_an_operator_would_refuse(repo):
    specs = [
        "slices: {most: {mps: 48}}",
        "slices: {s: {mps: 49}} # error[invalid-slice]: at most 48 pods",
        "model: v100\nslices: {t: {mps: 17}} # error[invalid-slice]: at most 16 pods",
        "model: t4\nslices: {turing: {mps: 17}}",
        "autoscale: {provisioningClass: example..com} # error[invalid-value]",
        "topology: {rack: {label: example.-com/rack}} # error[invalid-value]",
    ]
    texts = [spec + NODES % ("", number) for number, spec in enumerate(specs)]
    repo.write(
        "platform/odd.yaml", "---\n".join(document("Hardware", f"h{n}", text) for n, text in enumerate(texts))
    )
    assert_as_marked(repo, repo.check())


@pytest.mark.parametrize("name", ["rdma/hca-", "rdma/" + "a" * 64, "example..com/hca"])
def test_a_resource_that_no_queue_could_list(repo, name):
    with_pool(repo).edit(
        "platform/flex.yaml", "192Gi}", f"192Gi, resources: {{{name}: 1}}}} # error[invalid-value]"
    )
    assert_as_marked(repo, repo.check("--env", "lab"))


def test_a_repeated_taint(repo):
    taints = "taints:\n- {key: a, effect: NoSchedule} # error[invalid-value]: twice"
    taints += "\n- {key: a, value: b, effect: NoSchedule}"
    assert_as_marked(repo, with_pool(repo, hardware=taints).check("--env", "lab"))


def secret(key, mark=""):
    return f"traits: [external-secret: {{keys: {{A: {key}}}}}] {mark}"


@pytest.mark.parametrize(
    ("separator", "key"), [("--", "flex--lab--team--token"), ("_", "flex_lab_team_token")]
)
def test_a_store_without_slashes_gets_none(repo, separator, key):
    with_pool(repo, cluster=KEY_VAULT.replace("--", separator))
    result = add_work(repo, {"reader": secret("team/token")}).render("--env", "lab")
    assert result.one("ExternalSecret")["spec"]["data"] == [{"secretKey": "A", "remoteRef": {"key": key}}]


def test_names_that_key_vault_refuses_or_that_could_be_another_tenants(repo):
    refused = "# error[invalid-value]: up to 127 letters, digits and hyphens"
    names = {"dot": "a.b", "underscore": "a_b", "long": "a" * 117}
    add_work(with_pool(repo, cluster=KEY_VAULT), {name: secret(key, refused) for name, key in names.items()})
    add_work(repo, {"longest": secret("a" * 116)})
    # Its keys would be those of flex's that begin with "lab--".
    repo.tenant("flex--lab", "quota: {lab: {flex: 0}}\ntraits: [burst]")
    repo.component(
        "flex--lab", "twin", "env: lab\n" + secret("a", "# error[invalid-value]: another tenant's")
    )
    assert_as_marked(repo, repo.check("--env", "lab"))


def exporter_of(repo, addons, nodes):
    with_pool(repo, hardware="slices: {half: {timeSlicing: 2}}").tenant("flex", "quota: {lab: {half: 2}}")
    repo.add("platform/claimed.yaml", "Hardware", "claimed", "deviceClass: gpu.nvidia.com" + NODES % ("", 0))
    repo.set(
        "platform/lab.yaml", "lab", addons=["gpu-operator", "dra", *addons], nodes=dict.fromkeys(nodes, 1)
    )
    exporter = repo.render("--env", "lab").one("ClusterPolicy")["spec"].get("dcgmExporter", {})
    return {variable["name"]: variable["value"] for variable in exporter.pop("env", ())} | exporter


def test_the_exporter_is_told_of_shared_gpus_unless_that_would_hide_claims(repo):
    both = {"NVIDIA_RESOURCE_NAMES": "nvidia.com/gpu.shared", "enablePodUID": True}
    monitored = ["prometheus-operator"]
    assert exporter_of(repo, monitored, ["flex"]) == both | {
        "KUBERNETES_VIRTUAL_GPUS": "true",
        "hostPID": True,
    }
    assert exporter_of(repo, monitored, ["flex", "claimed"]) == both | {"KUBERNETES_ENABLE_DRA": "true"}
    assert exporter_of(repo, [], ["flex"]) == {}
