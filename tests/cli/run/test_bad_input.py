"""Each mistake in a `run` or `shell` command gets a message that names it, before any cluster is needed."""

import random

import pytest

from tests.cli.run.dry_runs import EXPERIMENT, FROM_FLAGS, IMAGE, dry_run, gpus_of, job_of, main_of
from tests.release.small import publish
from tests.support.repo import Repo

OWN = EXPERIMENT.replace("{name: trial}", "{name: trial, project: nlp}")
DEV = ("--env", "dev")
MISUSED = {
    "no tenant": ((*DEV, "--image", IMAGE), "name the tenant, as in: gpuplane run TENANT --env ENV"),
    "no environment": (("nlp", "--image", IMAGE), "say where to run it, with --env"),
    "a tenant's name": (("NLP/Train", *DEV), "'NLP/Train' is not a tenant's name, or TENANT/RUN"),
    "an unknown tenant": (("nlpp", *DEV), "dev has no tenant nlpp; did you mean nlp?"),
    "an unknown environment": (("nlp", "--env", "qa"), "there is no environment qa"),
    "a command without --": (
        (*FROM_FLAGS, "python", "a.py"),
        "python is not KEY=VALUE. A command goes after --",
    ),
    "its flags without --": ((*FROM_FLAGS, "python", "--lr", "1"), "--lr 1. A command goes after --"),
    "half a GPU": ((*FROM_FLAGS, "--gpus", "0.5"), "'0.5' is not a whole number from 0 up"),
    "a field twice": ((*FROM_FLAGS, "--gpus", 2, "gpus=1"), "give either --gpus or gpus=1, not both"),
    "an open bracket": ((*FROM_FLAGS, "args=[a"), "the value of args cannot be read"),
    "env as a field": ((*FROM_FLAGS, "env=prod"), "Choose its environment with --env"),
    "stopped": ((*FROM_FLAGS, "stopped=true"), "has no env, perEnv or stopped to set"),
    "bytes in a command": ((*FROM_FLAGS, "--", "caf\udce9"), r"caf\xe9 is not text in UTF-8"),
    "bytes in an image": (("nlp", *DEV, "--image", "\udcff"), r"\xff is not text in UTF-8"),
    "no such file": (("nlp", "-f", "none.yaml"), "there is no file none.yaml"),
    "a folder as the file": (("nlp", "-f", "."), "there is no file ."),
    "a template and a file": (("nlp/train", "-f", "own.yaml"), "either a template or --file, not both"),
    "another tenant's file": (("vision", "--save", "-f", "own.yaml"), "has another tenant than vision"),
    "a file as the code": (
        (*FROM_FLAGS, "--code", "own.yaml"),
        "--code takes a folder, and own.yaml is not one",
    ),
    "a volume without code": ((*FROM_FLAGS, "--code-volume", "data"), "--code-volume needs --code"),
    "an unknown volume": ((*FROM_FLAGS, "--code", ".", "--code-volume", "date"), "did you mean data?"),
    "saving code": ((*FROM_FLAGS, "--save", "--code", "."), "a Component has no --code"),
    "two modes": ((*FROM_FLAGS, "--save", "--detach"), "not allowed with argument --save"),
    "following as JSON": (
        (*FROM_FLAGS, "--format", "json"),
        "--format json needs --detach, --dry-run or --save",
    ),
}
REFUSED = {
    "no submit": (("vision/detect", *DEV), "add dev to submit in tenants/vision/tenant.yaml"),
    "no submit there": (("nlp/train", "--env", "staging"), "nlp may not submit to staging"),
    "no release": (("nlp/train", "--env", "prod"), "prod has published nothing"),
    "a service": (("nlp/chat", *DEV), "the type inference-service is not a run, so it needs a pull request"),
    "a volume": (("nlp/data", *DEV), "the type volume is not a run"),
}
# The rule, and the text of the line that the finding shows.
GATED = {
    "no image": (("nlp", *DEV), "missing-field", "name: run"),
    "another registry": (
        ("nlp", *DEV, "--image", "example.com/a:v1"),
        "registries",
        "image: example.com/a:v1",
    ),
    "too many GPUs": ((*FROM_FLAGS, "--gpus", 8), "quota-exceeded", "gpus: 8"),
    "an unknown type": ((*FROM_FLAGS, "--type", "job"), "unknown-type", "type: job"),
    "an unknown field": ((*FROM_FLAGS, "gpu=2"), "unknown-field", "gpu: 2"),
    "traits as text": ((*FROM_FLAGS, "traits=burst"), "invalid-value", "traits: burst"),
    "a priority without a grant": ((*FROM_FLAGS, "priority=serving"), "priority-grants", "priority: serving"),
    "a long name": ((*FROM_FLAGS, "--name", "a" * 53), "name-too-long", f"name: {'a' * 53}"),
    "a longer name": ((*FROM_FLAGS, "--name", "a" * 60), "name-too-long", f"name: {'a' * 60}"),
}
SAVED_AS = {
    "bom": OWN.encode("utf-8-sig"),
    "crlf": OWN.replace("\n", "\r\n").encode(),
    "powershell": OWN.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": OWN.strip().encode(),
    "empty documents": f"---\n# none\n---\n{OWN}---\n".encode(),
}
UNREADABLE = {
    "tabs": (OWN.replace("  gpus", "\tgpus"), "has a tab"),
    "latin-1": (f"# café\n{OWN}".encode("latin-1"), "save it as UTF-8"),
    "utf-32": (OWN.encode("utf-32"), "save it as UTF-8"),
    "curly quotes": (OWN.replace("env: dev", "env: “dev”"), "curly quotes"),
    "no env": (OWN.replace("  env: dev\n", ""), "env is missing"),
    "a Job": ("apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\n", "wrong-kind"),
    "empty": ("# nothing\n", "trial.yaml is empty, or has only comments"),
    "two": (f"{OWN}---\n{OWN.replace('trial', 'other')}", "exactly one Component, and has: trial, other"),
    "two environments": (OWN.replace("env: dev", "env: [dev, prod]"), "say where to run it, with --env"),
}


@pytest.mark.parametrize("case", [*MISUSED, *REFUSED])
def test_a_mistake_is_named(shared, desk, case):
    Repo(desk).write("own.yaml", OWN)
    words, message = (MISUSED | REFUSED)[case]
    result = shared.run("run", *words)
    assert (result.code, result.out) == (2 if case in MISUSED else 1, ""), result.err
    assert message in result.err


@pytest.mark.parametrize("case", GATED)
def test_the_gate_refuses_and_shows_the_field(shared, case):
    words, rule, line = GATED[case]
    result = shared.run("run", *words)
    assert (result.code, result.out, result.err.partition(":")[0]) == (1, "", f"error[{rule}]"), result.err
    assert f"|   {line}\n" in result.err
    assert "Refused, and nothing submitted: 1 error." in result.err


def test_a_finding_points_into_the_users_file(shared, desk):
    Repo(desk).write("big.yaml", OWN.replace("gpus: 2", "gpus: 16"))
    assert dry_run(shared, "-f", "big.yaml", "--format=json").places == [("quota-exceeded", "big.yaml", 8)]


def test_a_held_tenant_is_warned_that_its_run_will_wait(submitting):
    submitting.set("tenants/nlp/tenant.yaml", "nlp", state="held")
    publish(submitting)
    result = dry_run(submitting, *FROM_FLAGS)
    assert (result.code, result.err.partition(":")[0]) == (0, "warning[tenant-held]")


@pytest.mark.parametrize("case", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_run(shared, desk, case):
    job = job_of(shared, "-f", Repo(desk).write("my trial (1).yaml", SAVED_AS[case]))
    assert (main_of(job)["image"], gpus_of(job)) == (IMAGE, 2)
    # What the run keeps as its source is what a later run takes as its template.
    source = job["metadata"]["annotations"]["gpuplane.dev/source"]
    assert gpus_of(job_of(shared, "-f", Repo(desk).write("again.yaml", source))) == 2


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_file_that_cannot_be_run_says_why(shared, desk, case):
    content, message = UNREADABLE[case]
    result = dry_run(shared, "-f", Repo(desk).write("trial.yaml", content))
    assert result.code in (1, 2)
    assert message in result.out + result.err


def test_large_code_goes_to_a_volume_or_is_refused_with_its_largest_files(submitting, desk):
    files = Repo(desk)
    files.write("train.py", "print(1)\n")
    files.write("data/weights.pt", random.Random(0).randbytes(6 * 2**20))
    assert "would go to the volume data" in dry_run(submitting, *FROM_FLAGS, "--code", ".").err

    submitting.set("tenants/vision/tenant.yaml", "vision", submit=["dev"])
    publish(submitting)
    result = dry_run(submitting, "vision/detect", *DEV, "--code", ".")
    assert result.code == 1
    assert "more than 5 MiB needs a ReadWriteMany volume" in result.err
    assert "The largest are: data/weights.pt (6 MiB), train.py (0.1 KiB)." in result.err


def test_a_shell_needs_a_run_or_gpus(shared):
    for words in (("nlp",), ("nlp/train", "--image", IMAGE)):
        result = shared.run("shell", *words, *DEV)
        assert (result.code, "or ask for a new pod with --gpus N" in result.err) == (2, True)
