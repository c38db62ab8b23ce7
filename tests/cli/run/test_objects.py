"""What `run` would create, from flags, a Component, a file and standard input."""

import json
import re

import pytest

from tests.cli.run.dry_runs import (
    EXPERIMENT,
    FROM_FLAGS,
    IMAGE,
    dry_run,
    give_input,
    gpus_of,
    job_of,
    main_of,
    objects_of,
    pod_of,
    variables_of,
)
from tests.release.small import add_run, allow_submit, publish
from tests.support.git import GitRepo
from tests.support.repo import PROJECT, Repo, objects_in

WEEK = 7 * 24 * 3600
# The kind that runs, for each of the catalogue's examples of work that ends.
KINDS = {
    "manifest/vendor": "Job",
    "notebook/workbench": "Job",
    "ray-job/tune": "RayJob",
    "scheduled-job/nightly-eval": "Job",
    "sweep/learning-rate": "Job",
    "training-job/fine-tune": "Job",
    "training-job/gang": "JobSet",
    "training-job/horovod": "MPIJob",
    "training-job/pretrain": "Job",
    "training-job/pytorch": "PyTorchJob",
    "training-job/trainer": "TrainJob",
}


def maps_in(value):
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    yield from [value] if isinstance(value, dict) else ()
    for item in inside:
        yield from maps_in(item)


def test_flags_give_a_queued_job_that_is_attributed_and_expires(shared):
    result = dry_run(shared, *FROM_FLAGS, "--gpus", 2, "--", "python", "train.py", "--lr", "3e-4")
    assert (result.code, result.err) == (0, "")
    [job] = objects_in(result.out)
    name = job["metadata"]["name"]
    assert re.fullmatch("train-[a-z0-9]{5}", name)
    assert job["metadata"]["namespace"] == "nlp-dev"
    # Without app.kubernetes.io/managed-by, so that drift and apply leave it alone.
    assert job["metadata"]["labels"] == {
        "cost/center": "cc-1",
        "cost/component": "train",
        "cost/environment": "dev",
        "cost/project": "nlp",
        "gpuplane.dev/hardware": "h100",
        "gpuplane.dev/name": f"run.{name}",
        "gpuplane.dev/submitted": "true",
        "gpuplane.dev/type": "training-job",
        "kueue.x-k8s.io/priority-class": "standard.dev",
        "kueue.x-k8s.io/queue-name": "nlp-queue",
    }
    assert (job["spec"]["suspend"], job["spec"]["ttlSecondsAfterFinished"]) == (True, WEEK)
    assert (main_of(job)["command"], gpus_of(job)) == (["python", "train.py", "--lr", "3e-4"], 2)
    assert variables_of(job)["PYTHONUNBUFFERED"] == "1"


def test_each_run_has_a_name_of_its_own(shared):
    first, second = (job_of(shared, *FROM_FLAGS, "--name", "try")["metadata"]["name"] for _ in range(2))
    assert first != second
    assert (first[:4], second[:4]) == ("try-", "try-")


@pytest.mark.parametrize(("image", "policy"), [(IMAGE, "Always"), (f"{IMAGE}@sha256:{'a' * 64}", None)])
def test_a_tag_is_pulled_again_and_a_digest_is_not(shared, image, policy):
    assert main_of(job_of(shared, "nlp", "--env", "dev", "--image", image)).get("imagePullPolicy") == policy


def test_a_component_is_a_template_that_the_command_line_changes(shared):
    job = job_of(shared, "nlp/train", "gpus=1", "--env", "dev", "envVars.LR=0.10", "--", "python", "other.py")
    assert job["metadata"]["name"].startswith("train-")
    assert (main_of(job)["image"], main_of(job)["command"]) == (
        "ghcr.io/acme/train:v1",
        ["python", "other.py"],
    )
    assert (gpus_of(job), variables_of(job)["LR"]) == (1, "0.10")
    assert "data" in [
        volume.get("persistentVolumeClaim", {}).get("claimName") for volume in pod_of(job)["volumes"]
    ]


def test_a_template_keeps_what_was_typed_and_may_be_stopped_or_in_another_environment(submitting):
    more = "command: [python, a.py]\nargs: [--lr, 1e-5]\nenvVars: {DROPOUT: 0.10, ON: no}\ntraits: [burst]"
    add_run(submitting, "nlp", "kept", more=f"{more}\nstopped: true\nperEnv: {{dev: {{gpus: 4}}}}")
    add_run(submitting, "nlp", "elsewhere", 7, env="prod")
    publish(submitting)
    job = job_of(submitting, "nlp/kept", "--env", "dev")
    assert (main_of(job)["args"], gpus_of(job)) == (["--lr", "1e-5"], 4)
    assert (variables_of(job)["DROPOUT"], variables_of(job)["ON"]) == ("0.10", "no")
    assert "burst" in job["metadata"]["annotations"]["gpuplane.dev/traits"]
    assert "args" not in main_of(job_of(submitting, "nlp/kept", "--env", "dev", "--", "nvidia-smi"))
    assert main_of(job_of(submitting, "nlp/elsewhere", "--env", "dev"))["image"].endswith(":v7")


def test_a_run_does_not_write_to_the_checkpoints_of_its_template(submitting):
    add_run(submitting, "nlp", "long", more="traits: [checkpoint: {volume: data}]")
    publish(submitting)
    [published] = (name for name in submitting.workloads("dev", "nlp") if name.startswith("long-"))
    assert published.encode() in submitting.workloads("dev", "nlp")[published]
    job = job_of(submitting, "nlp/long", "--env", "dev")
    assert published not in json.dumps(job)
    assert job["metadata"]["name"] in json.dumps(main_of(job))


def test_a_file_names_its_tenant_by_project_or_by_folder(shared, desk):
    files = Repo(desk)
    files.write("a.yaml", EXPERIMENT.replace("{name: trial}", "{name: trial, project: nlp}"))
    files.write("tenants/nlp/trials/b.yaml", EXPERIMENT)
    for path in ("a.yaml", desk / "tenants/nlp/trials/b.yaml"):
        job = job_of(shared, "-f", path)
        assert (job["metadata"]["namespace"], gpus_of(job)) == ("nlp-dev", 2)
    assert gpus_of(job_of(shared, "-f", "a.yaml", "gpus=3")) == 3


def test_standard_input_is_a_file_and_the_run_keeps_it(shared, monkeypatch):
    give_input(monkeypatch, f"# A note.\n{EXPERIMENT}".encode())
    job = job_of(shared, "nlp", "-f", "-")
    assert job["metadata"]["annotations"]["gpuplane.dev/source"] == f"# A note.\n{EXPERIMENT}"
    assert gpus_of(job) == 2


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("catalogue") / "repo")
    allow_submit(lab, "team", ["prod"])
    lab = GitRepo.of(lab)
    lab.report("publish", "prod", "--push")
    return lab


def test_every_type_that_ends_and_every_launcher_is_tried():
    definitions = {
        path.parent.name: objects_in(path.read_bytes())[0]
        for path in PROJECT.glob("components/*/definition.yaml")
    }
    ending = {
        name
        for name, own in definitions.items()
        if own.get("batch") or "run" in (own["lifecycle"], *own.get("otherLifecycles", ()))
    }
    assert {example.partition("/")[0] for example in KINDS} == ending
    assert {"Job", "JobSet", "TrainJob", "PyTorchJob", "MPIJob"} <= set(KINDS.values())


@pytest.mark.parametrize("example", KINDS)
def test_every_type_of_run_is_queued_once_and_starts_among_its_code(catalogue, desk, example):
    path = PROJECT / "components" / f"{example.replace('/', '/examples/')}.yaml"
    # Some examples come with their volume, which a run cannot bring.
    *volumes, text = path.read_text("utf-8").split("\n---\n")
    if volumes:
        catalogue = catalogue.copy(desk.parent)
        catalogue.write("tenants/team/volumes.yaml", "\n---\n".join(volumes))
        catalogue.merge()
        catalogue.report("publish", "prod", "--push")
    objects = objects_of(catalogue, "team", "-f", Repo(desk).write("run.yaml", text), "--code", ".")

    [run] = (body for body in objects if body["kind"] in {*KINDS.values(), "CronJob"})
    assert (run["kind"], run["metadata"]["labels"]["kueue.x-k8s.io/queue-name"]) == (
        KINDS[example],
        "team-queue",
    )
    for body in objects:
        assert body["metadata"]["labels"]["gpuplane.dev/submitted"] == "true"
        assert (
            body["metadata"]["labels"]["gpuplane.dev/name"].removeprefix("run.") in body["metadata"]["name"]
        )
    pods = [found for found in maps_in(objects) if "containers" in found]
    assert pods
    for pod in pods:
        assert pod["initContainers"][0]["name"] == "unpack-code"
        assert {container["workingDir"] for container in pod["containers"]} == {"/gpuplane/code"}


def test_a_schedule_that_is_published_can_be_run_now(submitting):
    add_run(
        submitting, "nlp", "nightly", more="type: scheduled-job\ngpus: 1\nschedule: '@daily'\ncommand: [eval]"
    )
    publish(submitting)
    [job] = objects_of(submitting, "nlp/nightly", "--env", "dev")
    assert (job["kind"], job["spec"]["suspend"], main_of(job)["command"]) == ("Job", True, ["eval"])
    assert re.fullmatch("nightly-[a-z0-9]{5}", job["metadata"]["name"])


def test_small_code_goes_to_secrets_that_are_not_printed(shared, desk):
    Repo(desk).write("train.py", "print('uncommitted')\n")
    result = dry_run(shared, *FROM_FLAGS, "--code", ".")
    [job] = objects_in(result.out)
    assert re.fullmatch(r"The code is 1 file, 0\.\d KiB compressed, and would go to 1 Secret\.\n", result.err)
    [sources] = (volume["projected"]["sources"] for volume in pod_of(job)["volumes"] if "projected" in volume)
    assert sources == [{"secret": {"name": f"{job['metadata']['labels']['gpuplane.dev/code']}-00"}}]


def test_code_on_a_volume_that_the_run_mounts_lists_the_claim_once(shared, desk):
    Repo(desk).write("train.py", "print(1)\n")
    pod = pod_of(job_of(shared, "nlp/train", "--env", "dev", "--code", ".", "--code-volume", "data"))
    [volume] = (volume for volume in pod["volumes"] if "persistentVolumeClaim" in volume)
    assert volume["name"] in [mount["name"] for mount in pod["initContainers"][0]["volumeMounts"]]
    assert "/.gpuplane-code/code-" in pod["initContainers"][0]["command"][-1]
