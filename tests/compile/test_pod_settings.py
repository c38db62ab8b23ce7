"""What a Cluster, a Hardware and a storage class declare for pods, and for namespaces."""

import json

import pytest

from gpuplane.load.folder import FolderTree
from gpuplane.model.pods import containers, workloads
from gpuplane.pipeline.sources import read_sources
from tests.catalogue.pods import variables_of
from tests.support.declared import HARDWARE, OVERHEAD, PLATFORM, declaring_lab, spec_of
from tests.support.git import GitRepo
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

NETWORKS = "k8s.v1.cni.cncf.io/networks"
DO_NOT_EVICT = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
NODES = "node: {cpu: 48, memory: 192Gi, resources: {a.io/nic: 4}}\nnodeLabels: {pool: %s}\n"
CLUSTER = "server: https://%s.example.com\nkubernetes: '1.34'\nnodes: {h100: 1}\n"
RAW = """
type: manifest
env: prod
reason: a vendor's
lifecycle: run
gpus: 1
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: vendor}
    spec:
      template:
        metadata:
          %s
        spec:
          %s
          restartPolicy: Never
          containers:
            - name: main
              image: ghcr.io/acme/app:v1
              resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: "1"}}
"""


def raw(lab, name, metadata="labels: {}", spec=""):
    lab.add(f"tenants/team/{name}.yaml", "Component", name, RAW % (metadata, spec))


def template_of(result, name):
    [job] = (body for body in result.objects(f"/workloads/{name}-") if body["kind"] == "Job")
    return job["spec"]["template"]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The result of rendering every example, and each of their workloads with its type's lifecycle."""
    lab = declaring_lab(tmp_path_factory.mktemp("examples"))
    result, catalogue = lab.render(), read_sources(FolderTree(lab.root)).catalogue
    assert result.findings == []
    found = workloads(result.objects("/workloads/"), catalogue)
    assert {work.kind.kind for work in found} >= {
        "Job",
        "CronJob",
        "RayJob",
        "InferenceService",
        "TrainingRuntime",
    }
    return result, found


def test_every_pod_of_every_example_has_what_is_declared(examples):
    for pods in (pods for work in examples[1] for pods in work.pod_sets):
        metadata, pod = pods.template["metadata"], pods.template["spec"]
        assert (pod["runtimeClassName"], pod["overhead"]) == ("sandbox", OVERHEAD)
        assert metadata["labels"]["example.com/use"] == "true"
        assert metadata["annotations"]["example.com/note"] == "for all"
        assert all({"name": "NO_PROXY", "value": ".svc"} in container["env"] for container in containers(pod))


def test_every_namespace_has_the_declared_labels(examples):
    namespaces = [body for body in examples[0].objects("/tenancy/") if body["kind"] == "Namespace"]
    assert {body["metadata"]["labels"]["example.com/managed"] for body in namespaces} == {""}


def test_an_autoscaler_leaves_all_pods_on_its_nodes_but_those_of_services(examples):
    marked = set()
    for work in examples[1]:
        is_service = work.kind.kind in ("Deployment", "LeaderWorkerSet", "InferenceService")
        for pods in work.pod_sets:
            marks = {
                key: value
                for key, value in pods.template["metadata"]["annotations"].items()
                if key in DO_NOT_EVICT
            }
            assert marks == (DO_NOT_EVICT if work.hardware == "h100" and not is_service else {})
            marked |= {pods.template["metadata"]["labels"]["gpuplane.dev/type"]} if marks else set()
    assert marked >= {"training-job", "notebook", "sweep", "scheduled-job", "ray-job"}


def test_what_is_declared_for_all_pods_does_not_expose_runs_to_an_autoscaler(lab):
    lab.component("team", "run")
    lab.set(HARDWARE, "h100", autoscale={}, pods={"annotations": dict.fromkeys(DO_NOT_EVICT, "other")})
    assert template_of(lab.render(), "run")["metadata"]["annotations"] == DO_NOT_EVICT


def test_the_most_specific_declaration_wins(lab):
    def pods(value, *names):
        return {field: dict.fromkeys(names, value) for field in ("labels", "annotations", "envVars")}

    classes = spec_of(lab, PLATFORM, "main")["storageClasses"]
    classes["shared"]["pods"] = pods("class", "C", "D")
    lab.set(
        PLATFORM,
        "main",
        storageClasses=classes,
        pods=pods("cluster", *"ABCD") | {"runtimeClass": "kata", "overhead": OVERHEAD},
    )
    lab.set(HARDWARE, "h100", pods=pods("hardware", *"BCD") | {"runtimeClass": "nvidia"})
    lab.component("team", "made", "type: volume\nsize: 1Gi\nstorageClass: shared")
    lab.component("team", "adopted", "type: volume\nexistingClaim: old\nstorageClass: shared")
    lab.component("team", "mounting", "volumes: {made: /data}\nenvVars: {D: own, ALL: $(A)-$(B)-$(C)-$(D)}")
    lab.component("team", "adopting", "volumes: {adopted: /data}")
    lab.component("team", "plain")
    lab.component("team", "small", "gpus: 0")
    raw(lab, "vendor", spec="volumes: [{name: data, persistentVolumeClaim: {claimName: old}}]")
    result = lab.render()
    assert result.findings == []

    with_class = "cluster hardware class class"
    expected = dict.fromkeys(("mounting", "adopting", "vendor"), with_class)
    expected |= {"plain": "cluster hardware hardware hardware", "small": "cluster cluster cluster cluster"}
    for name, values in expected.items():
        metadata = template_of(result, name)["metadata"]
        assert [[metadata[field][key] for key in "ABCD"] for field in ("labels", "annotations")] == [
            values.split()
        ] * 2
    assert (
        variables_of(template_of(result, "mounting")["spec"]["containers"][0])["ALL"]
        == "cluster-hardware-class-own"
    )
    # An overhead belongs to its RuntimeClass.
    runtimes = [template_of(result, name)["spec"] for name in ("plain", "small")]
    assert [(pod["runtimeClassName"], pod.get("overhead")) for pod in runtimes] == [
        ("nvidia", None),
        ("kata", OVERHEAD),
    ]

    values = lab.report("explain", "team/mounting")["values"]
    declared = {value["name"]: value for value in values if value["source"] == "platform"}
    assert {
        name: value["reason"]
        for name, value in declared.items()
        if "nnotations" not in name and "labels" not in name
    } == {
        "pods.runtimeClass": "Hardware h100",
        "pods.envVars.A": "Cluster main",
        "pods.envVars.B": "Hardware h100",
        "pods.envVars.C": "storage class shared",
    }
    place = declared["pods.labels.C"]
    assert lab.read(place["file"]).split("\n")[place["line"] - 1].strip() == "C: class"


def test_a_variable_arrives_as_written_or_from_the_tenants_secret(lab):
    written = {"TEXT": "$(HOME) costs $$5", "NUMBER": 0, "KEY": {"secret": "proxy", "key": "url"}}
    lab.set(PLATFORM, "main", pods={"envVars": written})
    lab.component("team", "run")
    [container] = template_of(lab.render(), "run")["spec"]["containers"]
    assert container["env"].pop(0) == {
        "name": "KEY",
        "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "url"}},
    }
    assert variables_of(container).items() >= {"TEXT": written["TEXT"], "NUMBER": "0"}.items()


def test_a_declared_mirror_counts_as_a_way_to_a_model(lab):
    lab.set("tenants/team/tenant.yaml", "team", egress=[])
    spec = "type: llm-service\ngpus: 1\nimage: docker.io/vllm/vllm-openai:v0.26.0\nmodel: Qwen/Qwen3-8B"
    lab.component("team", "chat", spec)
    assert lab.check().code == 1
    lab.set(PLATFORM, "main", pods={"envVars": {"HF_ENDPOINT": "http://mirror.models.svc:8080"}})
    assert lab.check().findings == []


def test_a_pod_joins_the_platforms_networks_and_its_traits(lab):
    lab.component("team", "run", "gpus: 2\ntraits: [rdma]")
    lab.set(PLATFORM, "main", pods={"annotations": {NETWORKS: "storage"}})
    assert template_of(lab.render(), "run")["metadata"]["annotations"][NETWORKS] == "storage,fabric/rail-0"
    lab.set(PLATFORM, "main", pods={"annotations": {NETWORKS: '[{"name": "storage"}]'}})
    joined = json.loads(template_of(lab.render(), "run")["metadata"]["annotations"][NETWORKS])
    assert joined == [{"name": "storage"}, {"name": "rail-0", "namespace": "fabric"}]


def test_a_tenant_cannot_replace_what_is_declared(lab):
    classes = {
        "bucket": {"className": "fuse", "accessMode": "ReadWriteMany", "pods": {"labels": {"fuse": "yes"}}}
    }
    lab.set(
        PLATFORM,
        "main",
        storageClasses=classes,
        pods={"runtimeClass": "nvidia", "labels": {"mesh": "ambient"}},
    )
    raw(lab, "same", "labels: {mesh: ambient}", "runtimeClassName: nvidia")
    raw(lab, "label", "labels: {mesh: none} # error[platform-field]: Cluster main sets mesh")
    raw(lab, "runtime", spec="runtimeClassName: runc # error[invalid-value]: pods.runtimeClass")
    lab.component(
        "team", "typed", "runtimeClassName: runc # error[platform-field]: the platform team declares it"
    )
    lab.component("team", "old", "type: volume\nexistingClaim: old # warning[may-not-work]: add storageClass")
    assert_as_marked(lab, lab.check())


def test_a_wrong_declaration_is_refused_at_its_own_line(lab):
    of_pods = [
        "runtimeClass: NVIDIA # error[invalid-value]: a Kubernetes name",
        "overhead: {cpu: 1} # error[missing-field]: needs a runtimeClass",
        "labels: {a b: c} # error[invalid-value]: a Kubernetes key",
        "labels: {a: b c} # error[invalid-value]: a label's value",
        "labels: {cost/center: a} # error[platform-field]: belongs to gpuplane",
        "labels: {kueue.x-k8s.io/queue-name: a} # error[platform-field]: belongs to Kueue",
        "labels: {job-name: a} # error[platform-field]: belongs to Kubernetes",
        "annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined} # error[platform-field]",
        "envVars: {A=B: c} # error[invalid-value]: a variable's name",
        "envVars: {A: {secret: b}} # error[missing-field]: key",
        "envVars: {NVIDIA_VISIBLE_DEVICES: all} # error[platform-field]: choose their own GPUs",
    ]
    of_clusters = [
        "namespaceLabels: {pod-security.kubernetes.io/enforce: privileged} # error[platform-field]: podSecurity",
        "namespaceLabels: {kubernetes.io/metadata.name: a} # error[platform-field]",
        "namespaceLabels: {argocd.argoproj.io/instance: a} # error[platform-field]",
        "namespaceLabels: {argocd.argoproj.io/managed-by: openshift-gitops, kueue.x-k8s.io/managed: true}",
        "pods: {annotations: {gpuplane.dev/file-0: a}} # error[platform-field]",
        "storageClasses:\n  a: {className: a, accessMode: ReadWriteMany,\n"
        "    pods: {runtimeClass: a}} # error[unknown-field]",
        "storageClasses:\n  a: {className: a, accessMode: ReadWriteMany,\n"
        "    pods: {labels: {cost/project: a}}} # error[platform-field]",
    ]
    for index, text in enumerate(of_pods):
        lab.add(f"platform/h{index}.yaml", "Hardware", f"h{index}", NODES % index + f"pods:\n  {text}")
    for index, text in enumerate(of_clusters):
        lab.add(f"platform/c{index}.yaml", "Cluster", f"c{index}", CLUSTER % index + text)
    assert_as_marked(lab, lab.check())


OWN_POLICY = """package main

deny contains "no pod runs without a sandbox" if input.spec.template.spec.runtimeClassName == "runc"

deny contains "namespaces stay in the mesh" if input.metadata.labels.mesh == "none"

deny contains "a tier needs an owner" if {
	input.spec.template.metadata.labels.tier
	not input.spec.template.metadata.labels.owner
}

deny contains sprintf("missing: %v", [missing]) if {
	input.kind == "Job"
	missing := {"tier", "cost/center"} - object.keys(input.spec.template.metadata.labels)
	count(missing) > 0
}
"""


@pytest.mark.parametrize("components", [0, 2])
def test_a_value_that_a_policy_refuses_is_one_finding_at_its_line(lab, components):
    lab.write("policies/own.rego", OWN_POLICY)
    declared = """
  namespaceLabels:
    mesh: none # error[policy]: stay in the mesh
  pods:
    runtimeClass: runc # error[policy]: without a sandbox
    labels: {tier: gold, owner: us}
    envVars:
      NO_PROXY: .svc
      HTTPS_PROXY: http://user:hunter2@proxy.example.com # error[plain-secrets]: HTTPS_PROXY
  addons:"""
    lab.edit(PLATFORM, "\n  addons:", declared)
    lab.edit(HARDWARE, "22}", "22, NVIDIA_VISIBLE_DEVICES: all} # error[gpu-visibility]")
    for index in range(components):
        lab.component("team", f"run-{index}", "gpus: 8\ntraits: [rdma]")
    result = lab.check()
    assert_as_marked(lab, result)
    assert "hunter2" not in result.out


def test_wrong_settings_are_one_finding_at_the_platforms_line(lab):
    wrong = [
        "rdma: a.io/nic # error[invalid-value]: settings.rdma must be a map",
        "rdma: {networks: [a]} # error[missing-field]: resource",
        "rdma:\n    resource: a.io/nix # error[invalid-value]: node.resources",
        "rdma:\n    resource: [a.io/nic, a.io/other] # error[invalid-value]: node.resources",
        "rdma:\n    resource: {a: b} # error[invalid-value]: resource",
        "rdma:\n    resource: a.io/nic\n    network: [a] # error[unknown-field]: did you mean networks",
        "rdma:\n    resource: a.io/nic\n    networks: a # error[invalid-value]: a list",
        "rdma:\n    resource: a.io/nic\n    networks: [A b] # error[invalid-value]: NAMESPACE/NAME",
        "rdma:\n    resource: a.io/nic\n    envVars: {A: [b]} # error[invalid-value]",
        "rdma:\n    resource: a.io/nic\n    annotations: {cost/center: a} # error[invalid-value]",
        "others: {anything: 1}",
    ]
    for index, text in enumerate(wrong):
        lab.add(f"platform/h{index}.yaml", "Hardware", f"h{index}", NODES % index + f"settings:\n  {text}")
    lab.edit(HARDWARE, "resource: rdma/ib", "resource: rdma/hca # error[invalid-value]: node.resources")
    for name in ("one", "two"):
        lab.component("team", name, "gpus: 8\ntraits: [rdma]")
    assert_as_marked(lab, lab.check())


def test_a_change_rolls_services_and_leaves_published_runs_alone(tmp_path):
    lab = Repo.lab(tmp_path / "lab")
    lab.component("team", "run")
    lab.component("team", "api", "type: inference-service\ngpus: 1\nport: 8000")
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    before = repo.workloads("prod", "team")

    repo.set(HARDWARE, "h100", pods={"runtimeClass": "nvidia", "overhead": OVERHEAD, "labels": {"a": "b"}})
    plan = repo.run("plan", "--base", "main").out
    assert "the service rolls without downtime, although its author changed nothing" in plan
    assert "the run" not in plan
    repo.merge()
    repo.report("publish", "prod")
    after = repo.workloads("prod", "team")
    assert [name for name in after if after[name] != before[name]] == ["api"]


@pytest.mark.parametrize(
    "fields",
    [{"settings": {"rdma": {"resource": "a.io/none"}}}, {"pods": {"envVars": {"HF_TOKEN": "plain"}}}],
)
def test_a_refused_value_holds_back_only_the_platform(tmp_path, fields):
    lab = Repo.lab(tmp_path / "lab")
    lab.component("team", "api", "type: inference-service\ngpus: 1\nport: 8000")
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    before = repo.workloads("prod", "team")

    repo.set(HARDWARE, "h100", **fields)
    repo.component("team", "run")
    for command in (("check", "--base", "main"), ("plan", "--base", "main"), ("explain", "team/run")):
        assert [finding["file"] for finding in repo.report(*command, code=None)["findings"]] == [HARDWARE]
    repo.merge()
    assert repo.report("publish", "prod", code=None)["status"] == "published"
    after = repo.workloads("prod", "team")
    assert (after["api"], len(after)) == (before["api"], 2)


def test_a_size_without_its_unit_is_refused_at_the_platforms_line(lab):
    lab.component("team", "run")
    pods = "\n  pods: {runtimeClass: kata, overhead: {cpu: 100}} # error[invalid-value]: no room for a pod"
    lab.edit(PLATFORM, "\n  addons:", f"{pods}\n  addons:")
    node = (
        "node: {cpu: 8, memory: 8Gi, resources: {ephemeral-storage: 500}} # error[invalid-value]: 500 bytes"
    )
    lab.add("platform/small.yaml", "Hardware", "small", f"{node}\nnodeLabels: {{pool: small}}")
    assert_as_marked(lab, lab.check())


def test_the_size_that_a_refusal_advises_leaves_room_for_the_overhead(lab):
    lab.set(PLATFORM, "main", pods={"runtimeClass": "kata", "overhead": {"cpu": "1"}})
    cores = spec_of(lab, HARDWARE, "h100")["node"]["cpu"]
    lab.component("team", "run", f"hardware: h100\ncpu: {cores}")
    [finding] = lab.check().findings
    assert finding["help"].startswith(
        f"ask for at most {cores - 1} for each pod. Its RuntimeClass adds 1 CPU"
    )
    lab.component("team", "run", f"hardware: h100\ncpu: {cores - 1}")
    assert lab.check().findings == []


def test_wrong_settings_hold_up_only_the_environments_that_have_the_hardware(tmp_path):
    repo = GitRepo.of(Repo.example(tmp_path / "example"))
    repo.set(HARDWARE, "h100-spot", settings={"rdma": {"resource": "a.io/none"}})
    assert [finding["envs"] for finding in repo.check().findings] == [["prod"]]
    repo.merge()
    assert repo.report("publish", "dev")["status"] == "published"


def test_a_plan_says_what_a_run_loses_and_which_resource_changes(tmp_path):
    lab = Repo.lab(tmp_path / "lab")
    lab.set(PLATFORM, "main", namespaceLabels={"queued": "yes"})
    lab.set(HARDWARE, "h100", pods={"runtimeClass": "kata", "overhead": OVERHEAD})
    lab.component("team", "run", "hardware: h100")
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")

    node = spec_of(repo, HARDWARE, "h100")["node"]
    repo.set(HARDWARE, "h100", node=node | {"resources": node["resources"] | {"a.io/codec": 8}})
    repo.set(PLATFORM, "main", namespaceLabels={"queued": "yes", "more": "yes"})
    plan = repo.run("plan", "--base", "main", "--no-diff").out
    assert "its guarantee of h100 goes from 0 a.io/codec to " in plan
    assert "the run" not in plan

    repo.set(PLATFORM, "main", namespaceLabels={})
    repo.set(HARDWARE, "h100", pods={"runtimeClass": "kata", "overhead": {"cpu": "1"}})
    assert (
        "may not start again if it is interrupted: its pods have an overhead that the RuntimeClass kata no longer has; "
        "its namespace loses the label queued=yes"
    ) in repo.run("plan", "--base", "main", "--no-diff").out


def test_a_service_whose_pods_cannot_change_outlasts_larger_disks(tmp_path):
    def with_disk(repo, size):
        node = spec_of(repo, HARDWARE, "h100")["node"]
        repo.set(HARDWARE, "h100", node=node | {"resources": node["resources"] | {"ephemeral-storage": size}})

    lab, wide = Repo.lab(tmp_path / "lab"), "type: llm-service\nhardware: h100\ngpus: 16\nmodel: a/b"
    with_disk(lab, "1Ti")
    lab.component("team", "wide", wide)
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    before = repo.workloads("prod", "team")

    with_disk(repo, "2Ti")
    repo.merge()
    assert repo.report("publish", "prod")["status"] == "published"
    assert repo.workloads("prod", "team") == before

    repo.set(HARDWARE, "h100", pods={"runtimeClass": "nvidia"})
    [refusal] = (finding for finding in repo.check().findings if finding["severity"] == "error")
    assert "have the platform team keep its pods.runtimeClass" in refusal["help"]
