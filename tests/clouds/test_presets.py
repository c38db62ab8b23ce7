"""`init --distribution`."""

import pytest

from gpuplane.cli.init import DISTRIBUTIONS
from tests.clouds.pools import with_pool
from tests.clouds.presets import started
from tests.support.repo import PROJECT, Repo
from tests.testbed.network_policies import Endpoint, allowed

KUBE_DNS = Endpoint("kube-system", {"k8s-app": "kube-dns"})


def test_every_preset_is_offered():
    assert {path.name for path in (PROJECT / "tools/gpuplane/authoring/presets").iterdir()} == set(
        DISTRIBUTIONS
    )


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_a_preset_passes_the_gate_and_gives_pods_what_they_need(tmp_path, distribution):
    repo = started(tmp_path, distribution)
    result = repo.render()
    assert result.findings == []
    assert f"distribution: {distribution}\n" in repo.read("platform/clusters.yaml")
    pod = result.pod("/hello-")
    variables = {variable["name"] for variable in pod["containers"][0]["env"]}
    assert ("LD_LIBRARY_PATH" in variables) == (distribution == "gke")
    assert pod.get("runtimeClassName") == ("nvidia" if distribution == "k3s" else None)
    assert ("runAsUser" in pod["securityContext"]) == (distribution != "openshift")
    assert result.objects("admin/kueue.yaml")
    assert "Already up to date" in repo.run("init", "--upgrade").out


@pytest.mark.parametrize("flags", [("--empty",), ("--upgrade",), ("--distribution", "other")])
def test_flags_that_do_not_go_with_it(tmp_path, flags):
    assert Repo(tmp_path).run("init", "--distribution", "gke", *flags).code == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("distribution", "addresses"),
    [("gke", ["169.254.20.10", "169.254.169.254"]), ("aks", ["169.254.10.10", "169.254.10.11"])],
)
def test_policies_let_pods_ask_the_nodes_resolver_and_nothing_else_there(repo, distribution, addresses):
    """The policies are only evaluated. Nothing is sent."""
    with_pool(repo, cluster=f"distribution: {distribution}\ndns: {{cidrs: [10.0.0.10/32]}}")
    objects, pod = repo.render("--env", "lab").objects("clusters/"), Endpoint("flex-lab", {})
    for target in [KUBE_DNS, *(Endpoint(address=address) for address in [*addresses, "10.0.0.10"])]:
        assert allowed(objects, pod, target, 53, "UDP")
        assert not allowed(objects, pod, target, 80, "TCP")
