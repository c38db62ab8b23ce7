"""What is published holds later changes to account: runs stay, and nothing is taken from under them."""

import json
import subprocess

import pytest

from tests.release.small import (
    HARDWARE,
    PLATFORM,
    add_run,
    add_service,
    add_tenant,
    add_volume,
    change_templates,
    errors,
    publish,
    runs,
)
from tests.support.repo import objects_in
from tests.testbed.programs import program

NLP, TRAIN = "tenants/nlp/tenant.yaml", "tenants/nlp/train.yaml"
NODE = {"gpus": 8, "cpu": 64, "memory": "512Gi", "resources": {"rdma/ib": 1}}


def refusals(repo):
    return [each for each in repo.check("--env", "dev").findings if each["severity"] == "error"]


def test_platform_changes_reach_the_next_run_and_not_a_published_one(live):
    before = runs(live, "dev", "nlp")
    change_templates(live)
    live.set(HARDWARE, "h100", node=NODE)
    live.set(NLP, "nlp", costCenter="cc-2")
    live.set(PLATFORM, "lab", defaultPriority="low")
    publish(live)
    assert runs(live, "dev", "nlp") == before

    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  attempt: 2")
    publish(live)
    [(name, text)] = runs(live, "dev", "nlp").items()
    assert name not in before
    assert [word in text for word in (b"MARK", b"cc-2", b"128Gi", b"low.dev")] == [True] * 4
    assert not [
        word for word in (b"MARK", b"cc-2", b"128Gi", b"low.dev") if word in b"".join(before.values())
    ]


def test_a_run_outlives_its_type_its_file_name_and_its_comments(live):
    before = runs(live, "dev", "nlp")
    live.remove("components/training-job")
    live.write("tenants/nlp/jobs/other.yml", "# Ours.\n" + live.read(TRAIN))
    live.remove(TRAIN)
    publish(live)
    assert runs(live, "dev", "nlp") == before
    assert live.report("verify", "dev")["findings"] == []


def test_stopping_a_run_removes_it(live):
    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  stopped: true")
    publish(live)
    assert live.workloads("dev", "nlp").keys() == {"chat", "data"}
    assert "runs" not in live.release("dev")["tenants"]["nlp"]


def test_nothing_published_would_be_repeated_fought_over_or_deleted(live):
    add_service(live, "nlp", "chat", more="replicas: {min: 1, max: 2}")
    publish(live)
    files = live.files_at("env/dev")
    everything = b"".join(files.values())
    for word in (b"ttlSecondsAfterFinished", b"Force=true", b"Replace=true", b"argocd.argoproj.io/hook"):
        assert word not in everything
    nlp = [text for path, text in files.items() if path.startswith("clusters/main/tenants/nlp/")]
    bodies = {body["kind"]: body for text in nlp for body in objects_in(text)}
    assert "HorizontalPodAutoscaler" in bodies
    assert "replicas" not in bodies["Deployment"]["spec"]
    assert bodies["Job"]["spec"]["suspend"] is True
    for kind in ("Namespace", "PersistentVolumeClaim"):
        options = bodies[kind]["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]
        assert {"Prune=false", "Delete=false"} <= set(options.split(","))


def test_policy_findings_on_a_published_run_warn_and_conftest_agrees(live):
    before = runs(live, "dev", "vision")
    live.set(PLATFORM, "lab", registries=["ghcr.io/acme/chat", "ghcr.io/acme/train"])
    [finding] = publish(live)["findings"]
    assert (finding["severity"], finding["file"]) == ("warning", "tenants/vision/detect.yaml")
    assert runs(live, "dev", "vision") == before

    assert live.render("--env", "dev").code == 0
    dev = live.out / "dev"
    command = [
        "test",
        "-o",
        "json",
        "-p",
        live.root / "policies",
        "-d",
        dev / "policy-data.json",
        dev / "clusters",
    ]
    done = subprocess.run([program("conftest"), *command], capture_output=True)
    verdicts = [
        (kind, each["msg"])
        for file in json.loads(done.stdout)
        for kind in ("failures", "warnings")
        for each in file.get(kind, ())
    ]
    assert (done.returncode, verdicts) == (0, [("warnings", finding["message"])])

    add_run(live, "vision", "detect", 2)
    assert [each["rule"] for each in refusals(live)] == [finding["rule"]]


def test_an_ordinary_conftest_policy_only_warns_of_a_published_run(live):
    live.write("policies/no_jobs.rego", 'package main\n\ndeny contains "no Jobs" if input.kind == "Job"\n')
    assert [each["severity"] for each in publish(live)["findings"]] == ["warning"] * 2


def without_quota(repo):
    repo.set(NLP, "nlp", quota={"staging": {"h100": 8}, "prod": {"h100": 8}})


def without_jobs(repo):
    kinds = [each for each in objects_in(repo.read("components/kinds.yaml"))[0] if each["kind"] != "Job"]
    repo.write("components/kinds.yaml", json.dumps(kinds))


def other_hardware(repo):
    add_tenant(repo, "nlp", quota={"dev": {"cpu": {"cpu": 8, "memory": "8Gi"}}})


TAKEN = {
    "the queue in cluster main": (without_quota, NLP),
    "hardware h100": (other_hardware, NLP),
    "namespace nlp-dev": (lambda repo: repo.set(NLP, "nlp", namespaces={"dev": "elsewhere"}), NLP),
    "the labels and taints of h100": (
        lambda repo: repo.set(HARDWARE, "h100", nodeLabels={"example.com/pool": "new"}),
        HARDWARE,
    ),
    "priority standard": (
        lambda repo: repo.set(
            PLATFORM, "lab", priorities={"low": 1, "high": 2, "serving": 3}, defaultPriority="low"
        ),
        PLATFORM,
    ),
    "the cluster at https://main.example.com": (
        lambda repo: repo.set(PLATFORM, "main", server="https://new.example.com"),
        PLATFORM,
    ),
    "the Application in argocd": (
        lambda repo: repo.set(PLATFORM, "lab", argocd={"namespace": "cd"}),
        PLATFORM,
    ),
    "the kind Job": (without_jobs, "components/kinds.yaml"),
}


@pytest.mark.parametrize("what", TAKEN)
def test_taking_away_what_a_run_uses_moves_nothing(live, what):
    change, file = TAKEN[what]
    change(live)
    before = live.tips()["remote"]["env/dev"]
    outcome = publish(live, code=1)
    [finding] = (each for each in outcome["findings"] if "nlp/train uses" in each["message"])
    assert finding["message"] == f"this change removes {what}, which the published run nlp/train uses in dev"
    assert (finding["rule"], finding["file"], finding["help"]) == (
        "in-use",
        file,
        f"set stopped: true in {TRAIN}, and release that to dev before this or with it",
    )
    assert (outcome["status"], live.tips()["remote"]["env/dev"]) == ("refused", before)


def test_an_operator_that_a_published_run_lets_in_cannot_move(live):
    def addons(ray, prometheus):
        homes = {"kuberay": ray, "prometheus-operator": prometheus}
        live.set(PLATFORM, "main", addons=[{name: {"namespace": home}} for name, home in homes.items()])

    addons("ray", "monitoring")
    ray = "type: ray-job\ngpus: 1\ncommand: [tune]\nports: {http: 80}\ntraits: [metrics]"
    live.component("vision", "tune", f"env: dev\n{ray}")
    publish(live)
    addons("ray", "observability")
    assert "in-use" not in [each["rule"] for each in live.check().findings]
    addons("operators", "monitoring")
    [finding] = (each for each in live.check().findings if each["severity"] == "error")
    assert (finding["rule"], finding["file"], finding["message"]) == (
        "in-use",
        PLATFORM,
        "this change removes the add-on kuberay in namespace ray, which the published run vision/tune uses in dev",
    )


def test_advice_on_a_published_run_says_that_following_it_ends_the_run(live):
    add_tenant(live, "nlp", 2)
    [finding] = live.check("--env", "dev").findings
    assert (finding["rule"], finding["severity"]) == ("quota-exceeded", "warning")
    assert finding["help"].startswith(
        "this run stays as published, and editing it would end it and start another; for the next run: nlp has 2"
    )


def test_a_rollback_that_would_take_a_runs_priority_says_what_to_do(live):
    live.set(PLATFORM, "lab", priorities={"idle": 1, "standard": 500, "high": 1000, "serving": 10000})
    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  priority: idle")
    publish(live)
    outcome = live.report("rollback", "dev", code=1)
    [help] = (each["help"] for each in outcome["findings"] if each["rule"] == "in-use")
    assert help.startswith("a rollback stops no run: first set stopped: true on the main branch")


def test_what_a_stopped_run_used_can_go(live):
    live.set(HARDWARE, "h100", nodeLabels={"example.com/pool": "new"})
    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  stopped: true")
    live.write("tenants/vision/detect.yaml", "{")
    assert sorted(each["rule"] for each in refusals(live)) == ["in-use", "yaml"]
    live.remove("tenants/vision/detect.yaml")
    assert refusals(live) == []


def test_a_volume_that_a_published_run_mounts_must_stay(live):
    live.remove("tenants/nlp/data.yaml")
    assert [(each["rule"], each["file"]) for each in refusals(live)] == [("in-use", TRAIN)]
    add_service(live, "nlp", "data")
    assert [(each["rule"], each["file"]) for each in refusals(live)] == [("in-use", TRAIN)]


@pytest.mark.parametrize(
    ("size", "storage_class", "words"),
    [
        ("5Gi", "shared", "storage of the published PersistentVolumeClaim data cannot shrink"),
        ("10Gi", "block", "storageClassName of the published PersistentVolumeClaim data cannot change"),
    ],
)
def test_a_volume_neither_shrinks_nor_changes_class(live, size, storage_class, words):
    add_volume(live, "nlp", "data", size, storage_class)
    [finding] = refusals(live)
    assert (finding["rule"], finding["file"]) == ("immutable-field", "tenants/nlp/data.yaml")
    assert words in finding["message"]


def test_a_volume_that_was_left_behind_is_still_held_to_its_size(live):
    live.remove(TRAIN)
    live.remove("tenants/nlp/data.yaml")
    publish(live)
    add_volume(live, "nlp", "data", "5Gi")
    assert errors(publish(live, code=1)) == ["immutable-field"]
    add_volume(live, "nlp", "data", "20Gi")
    publish(live)
    assert "leftBehind" not in live.release("dev")["tenants"]["nlp"]


def test_a_volume_does_not_move_to_another_cluster(live):
    classes = {"shared": {"className": "cephfs", "accessMode": "ReadWriteMany"}}
    spec = {
        "server": "https://far.example.com",
        "kubernetes": "1.34",
        "nodes": {"cpu": 1},
        "storageClasses": classes,
    }
    live.add("platform/far.yaml", "Cluster", "far", spec)
    live.set(PLATFORM, "main", nodes={"h100": 12})
    live.set("environments/dev.yaml", "dev", clusters=["main", "far"])
    add_tenant(live, "nlp", quota={"dev": {"h100": 8, "cpu": {"cpu": 8, "memory": "8Gi"}}})
    live.set("tenants/nlp/data.yaml", "data", cluster="far")
    assert [each["message"] for each in refusals(live)] == [
        "data is published in cluster main, and data does not move to far"
    ]


def test_a_template_cannot_change_a_published_selector(live):
    change_templates(live)
    live.write(
        "components/inference-service/template.jsonnet",
        "local tier = { tier: 'a' };\n"
        "local patch = { spec+: { selector+: { matchLabels+: tier }, template+: { metadata+: { labels+: tier } } } };\n"
        "function(params, ctx) std.mapWithKey(\n"
        "  function(_, body) if body != null && body.kind == 'Deployment' then body + patch else body,\n"
        "  (import 'first.libsonnet')(params, ctx))\n",
    )
    assert [each["message"] for each in refusals(live)] == [
        "selector of the published Deployment chat cannot change"
    ]
