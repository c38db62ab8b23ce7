"""The traits checkpoint, rdma and external-secret."""

import pytest

from gpuplane.model.values import descend
from tests.catalogue.pods import variables_of
from tests.docs.pages import files
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

SAVING = "traits: [checkpoint: {volume: saved, retries: 7}]"
RUNS = {
    **{each: f"launcher: {each}\ngpus: 16" for each in ("job", "jobset", "trainjob", "pytorchjob", "mpijob")},
    "sweep": "type: sweep\ngpus: 1\ncommand: [x]\ngrid: {A: [1, 2]}",
    "ray": "type: ray-job\ngpus: 16\ncommand: [x]",
    "nightly": "type: scheduled-job\ngpus: 1\nschedule: '@daily'",
}
NETWORKS = "k8s.v1.cni.cncf.io/networks"


def templates_in(objects):
    found = (value for _, value in descend(objects) if isinstance(value, dict))
    return [each for each in found if "containers" in each.get("spec", ())]


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("traits"))
    lab.set("tenants/team/tenant.yaml", "team", podSecurity="privileged")
    lab.edit("platform/platform.yaml", "{store: vault}", "{store: vault, prefix: gpu/}")
    lab.component("team", "saved", "type: volume\nsize: 1Ti\nstorageClass: shared")
    for name, spec in RUNS.items():
        lab.component("team", name, f"{spec}\n{SAVING}")
    patient = "retries: 50\ngracePeriod: 15m\nvolumes: {saved: /all}"
    lab.component("team", "patient", f"{patient}\ntraits: [checkpoint: {{volume: saved, folder: a/b}}]")
    lab.component("team", "half", "gpus: 4\nenvVars: {NCCL_IB_HCA: own}\ntraits: [rdma: {lockMemory: true}]")
    lab.component("team", "fabric", f"{RUNS['ray']}\ntraits: [rdma]")
    lab.component("team", "reader", "traits: [external-secret: {keys: {A: vision/prod/a}, refresh: 90m}]")
    lab.component("team", "filer", "traits: [external-secret: {keys: {A: a}, path: /keys}]")
    return lab.render()


@pytest.mark.parametrize("name", RUNS)
def test_checkpoint_reaches_the_pods_and_retries_of_every_kind(rendered, name):
    objects = rendered.objects(f"/workloads/{name}")
    objects = [each for each in objects if each["metadata"]["labels"]["cost/component"] == name]
    folder = objects[0]["metadata"]["name"]
    pods = [each["spec"] for each in templates_in(objects)]
    working = [pod for pod in pods if pod["containers"][0]["name"] != "submitter"]
    assert len(working) == (2 if name in ("mpijob", "ray") else 1)
    for pod in working:
        [container] = pod["containers"]
        within = {"subPathExpr": f"{folder}/$(TRIAL)"} if name == "sweep" else {"subPath": folder}
        path = variables_of(container)["CHECKPOINT_DIR"]
        assert {"name": "saved", "mountPath": path, **within} in container["volumeMounts"]
        assert {"name": "saved", "persistentVolumeClaim": {"claimName": "saved"}} in pod["volumes"]
        assert pod["terminationGracePeriodSeconds"] == 600
    fields = ("backoffLimit", "backoffLimitPerIndex", "maxRestarts")
    own = [(path, value) for path, value in descend(objects) if "submitterConfig" not in path]
    limits = [value for path, value in own if path[-1] in fields and value]
    assert limits == [15 if name == "pytorchjob" else 7]


def test_checkpoint_lowers_nothing_and_lists_a_claim_once(rendered):
    job, pod = rendered.one("Job", "/patient-"), rendered.pod("/patient-")
    assert (job["spec"]["backoffLimit"], pod["terminationGracePeriodSeconds"]) == (50, 900)
    assert [each["name"] for each in pod["volumes"]].count("saved") == 1
    assert pod["containers"][0]["volumeMounts"][-1]["subPath"] == "a/b"


def test_rdma_gives_a_pod_its_share_and_yields_to_its_variables(rendered):
    [template] = templates_in(rendered.objects("/half-"))
    [container] = template["spec"]["containers"]
    assert container["resources"]["limits"]["rdma/ib"] == "2"
    assert template["metadata"]["annotations"][NETWORKS] == "fabric/rail-0,fabric/rail-1"
    assert {"NCCL_IB_HCA": "own", "NCCL_IB_TIMEOUT": "22"}.items() <= variables_of(container).items()
    assert container["securityContext"]["capabilities"]["add"] == ["IPC_LOCK"]


def test_rdma_leaves_out_pods_without_gpus(rendered):
    head, worker, submitter = templates_in(rendered.objects("/fabric-"))
    assert worker["spec"]["containers"][0]["resources"]["requests"]["rdma/ib"] == "4"
    for text in ("rdma/ib", NETWORKS):
        assert text not in str([head, submitter])


def test_a_remote_key_is_always_below_the_tenants_prefix(rendered):
    external, job = (rendered.one(kind, "/reader-") for kind in ("ExternalSecret", "Job"))
    spec = external["spec"]
    assert spec["data"] == [{"secretKey": "A", "remoteRef": {"key": "gpu/team/prod/vision/prod/a"}}]
    assert (spec["secretStoreRef"]["name"], spec["refreshInterval"]) == ("vault", "1h30m0s")
    assert job["metadata"]["name"] in spec["target"]["name"]
    source = {"secretKeyRef": {"name": spec["target"]["name"], "key": "A"}}
    assert {"name": "A", "valueFrom": source} in rendered.pod("/reader-")["containers"][0]["env"]


def test_external_values_can_be_files_instead(rendered):
    pod, secret = rendered.pod("/filer-"), rendered.one("ExternalSecret", "/filer-")["spec"]["target"]["name"]
    assert pod["volumes"][-1]["secret"] == {"secretName": secret}
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == "/keys"
    assert "A" not in variables_of(pod["containers"][0])


REFUSED = [
    "gpus: 16\ntraits: [checkpoint: {volume: single}] # error[volume-not-shared]",
    "traits: [checkpoint: {volume: single, folder: ../up}] # error[invalid-value]",
    "type: notebook\ngpus: 1\ntraits: [checkpoint: {volume: single}] # error[trait-mismatch]",
    "gpus: 1\ntraits: [rdma] # error[invalid-value]: less than one device",
    "gpus: 0\ntraits: [rdma] # error[invalid-value]: has none",
    "hardware: h100-spot\ntraits: [spot-tolerant, rdma] # error[invalid-value]: h100-spot has no RDMA",
    "traits: [external-secret: {keys: {}}] # error[invalid-value]: at least one",
    "traits: [external-secret: {keys: {A: a}, store: other}] # error[unknown-field]",
    "envVars: {A: b} # error[schema]: A is set twice\ntraits: [external-secret: {keys: {A: a}}]",
    *(
        f"traits: [external-secret: {{keys: {{A: {key}}}}}] # error[invalid-value]"
        for key in ("/vision/a", "a/../../b", "a%2F..", "{key: ../b}", '"a\\n"')
    ),
]


def test_refusals(lab):
    lab.component("team", "single", "type: volume\nsize: 1Gi\nstorageClass: block")
    for index, spec in enumerate(REFUSED):
        lab.component("team", f"case-{index}", spec)
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize(
    ("addon", "mark"),
    [
        ("jobset", "error[missing-addon]"),
        ("external-secrets", "error[invalid-value]: lacks the setting store"),
        ({"external-secrets": {"store": "a", "separator": "-"}}, "error[invalid-value]: must be / or _"),
    ],
)
def test_external_secret_needs_a_store_that_keeps_tenants_apart(lab, addon, mark):
    lab.set("platform/platform.yaml", "main", addons=[addon])
    lab.component("team", "reader", f"traits: [external-secret: {{keys: {{A: a}}}}] # {mark}")
    assert_as_marked(lab, lab.check())


def test_the_guides_files_pass_the_gate(lab):
    assert [lab.write(path, text) for path, text in files("docs/training.md").items()]
    assert lab.check().findings == []
