"""What is rendered for OpenShift and its operators, and what its default constraint refuses."""

import json
import subprocess

import pytest
import yaml

from tests.clouds.pools import add_work, with_pool
from tests.support.marks import assert_as_marked
from tests.testbed.programs import program

MANAGED = "kueue.openshift.io/managed"
RAW = """type: manifest
reason: a vendor's job
lifecycle: run
gpus: 1
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: %s}
    spec:
      template:
        spec:
          restartPolicy: Never
          securityContext:
            %s
          containers:
            - name: main
              image: ghcr.io/acme/app:v1
              resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: "1"}}"""
WIDER = {
    "root": "traits: [run-as-root] # error[openshift-constraint]: ask for user 0",
    "own": "user: 1001 # error[openshift-constraint]: ask for user 1001",
    "locked": "traits: [rdma: {lockMemory: true}] # error[openshift-constraint]: the capability IPC_LOCK",
    "group": RAW % ("group", "fsGroup: 2000 # error[openshift-constraint]: ask for group 2000"),
}
RESTRICTED = {"fabric": "traits: [rdma]", "ranged": RAW % ("ranged", "runAsUser: 1000660000")}


def openshift(repo, cluster="", hardware=""):
    with_pool(repo, cluster=f"distribution: openshift\n{cluster}", hardware=hardware)
    repo.edit("platform/flex.yaml", "autoscale: {}", "")
    return repo


def test_red_hats_kueue_gets_its_label_and_its_own_object(repo):
    result = openshift(repo, "addons: [jobset]").render("--env", "lab")
    assert result.one("Namespace")["metadata"]["labels"][MANAGED] == "true"
    [settings] = result.objects("admin/kueue.yaml")
    assert (settings["kind"], settings["metadata"]["name"]) == ("Kueue", "cluster")
    # No gangScheduling: before 1.5 it would evict pods that need more than five minutes.
    assert settings["spec"]["config"].keys() == {"integrations"}
    assert {"BatchJob", "Deployment", "JobSet", "Pod"} <= set(
        settings["spec"]["config"]["integrations"]["frameworks"]
    )


def test_its_settings_are_written_in_the_operators_words(repo):
    cluster = "addons: [dra]\nkueue: {fairSharing: true, podsReadyTimeout: 24h}"
    config = (
        openshift(repo, cluster, "deviceClass: gpu.nvidia.com")
        .render("--env", "lab")
        .one("Kueue")["spec"]["config"]
    )
    assert config["preemption"] == {"preemptionPolicy": "FairSharing"}
    assert config["resources"]["deviceClassMappings"] == [
        {"name": "nvidia.com/gpu", "deviceClassNames": ["gpu.nvidia.com"]}
    ]
    waiting = config["gangScheduling"]["byWorkload"]
    assert {value for key, value in waiting.items() if key.endswith("Seconds")} == {86400}


def test_a_wait_that_the_operator_refuses_is_refused(repo):
    openshift(repo, "kueue: {podsReadyTimeout: 25h} # error[invalid-value]: from 30s to 1d")
    assert_as_marked(repo, repo.check("--env", "lab"))


def test_kueues_own_release_keeps_its_config_map(repo):
    result = openshift(repo, "kueue: {namespace: kueue-system}").render("--env", "lab")
    assert result.one("ConfigMap", "admin/kueue.yaml")["metadata"]["namespace"] == "kueue-system"
    assert MANAGED not in result.one("Namespace")["metadata"]["labels"]


def test_the_gpu_operator_has_its_names_from_openshifts_catalogue(repo):
    openshift(repo, "addons: [gpu-operator]", "slices: {half: {timeSlicing: 2}}").tenant(
        "flex", "quota: {lab: {half: 2}}"
    )
    result = repo.render("--env", "lab")
    assert result.one("ClusterPolicy")["metadata"]["name"] == "gpu-cluster-policy"
    assert result.one("ConfigMap", "shared/gpu-operator")["metadata"]["namespace"] == "nvidia-gpu-operator"


def test_policies_from_before_the_operators_object_still_pass(repo):
    repo.edit("policies/lib/tables.rego", '\t"Kueue",\n', "")
    repo.edit("policies/rules/objects/namespaces.rego", '["Kueue", "cluster"],', "")
    assert openshift(repo, "kueue: {}").check("--env", "lab").findings == []


def test_what_restricted_v2_refuses_needs_a_wider_constraint(repo):
    openshift(repo, hardware="settings: {rdma: {resource: rdma/hca}}")
    repo.edit("platform/flex.yaml", "memory: 192Gi", "memory: 192Gi, resources: {rdma/hca: 4}")
    grants = "traits: [run-as-root, rdma]\ntypes: [manifest]\npodSecurity: privileged"
    repo.tenant("flex", f"quota: {{lab: {{flex: 64}}}}\n{grants}")
    add_work(repo, WIDER | RESTRICTED)
    for name in ("group", "ranged"):
        repo.edit(f"tenants/flex/{name}.yaml", "\n  image: ghcr.io/acme/app:v1", "")
    assert_as_marked(repo, repo.check("--env", "lab"))
    repo.set("platform/lab.yaml", "lab", addons=["anyuid"])
    assert repo.check("--env", "lab").findings == []


@pytest.mark.slow
def test_argo_cd_ignores_only_the_pull_secret_that_openshift_adds(repo, tmp_path):
    openshift(repo).tenant("flex", "quota: {lab: {flex: 4}}\nimagePullSecrets: [registry]")
    result = repo.render("--env", "lab")
    [entry] = result.one("Application", name="lab.lab.flex.tenancy")["spec"]["ignoreDifferences"]
    account = result.one(entry.pop("kind"))
    account["imagePullSecrets"].append({"name": "workload-dockercfg-x7k2p"})
    data = {"resource.customizations.ignoreDifferences.ServiceAccount": yaml.safe_dump(entry)}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": data}
    for name, body in (("account.json", account), ("settings.json", settings)):
        (tmp_path / name).write_text(json.dumps(body))
    command = (
        "admin settings resource-overrides ignore-differences account.json --argocd-cm-path settings.json"
    )
    environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    shown = subprocess.check_output(
        [program("argocd"), *command.split()], cwd=tmp_path, env=environment, text=True
    )
    assert "workload-dockercfg-x7k2p" in shown
    assert "registry" not in shown
