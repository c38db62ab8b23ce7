"""The fixed limits of Argo CD, the API server, Kueue, the runtime and the kernel, on both sides of each."""

import errno
import resource
import shutil
import subprocess

import pytest
import yaml

from gpuplane.gate.limits import check as limits
from gpuplane.write.yaml_text import documents
from tests.support.boundaries import BOUNDARIES, INDEXED, job
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

STRING = 131_071
OVER = "  # error[over-limit]"


def config_map(size):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "map"}, "data": {"KEY": "x" * size}}


def job_set(names):
    jobs = [{"name": name, "template": {"spec": job({"completions": 1})["spec"]}} for name in names]
    return job() | {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "spec": {"replicatedJobs": jobs},
    }


def reading_map(size):
    return [job(container={"envFrom": [{"configMapRef": {"name": "map"}}]}), config_map(size)]


# A run's objects are called COMPONENT-HASH-NAME.
RAW = {name: (most, lambda n, make=make: [make(n)]) for name, (most, make) in BOUNDARIES.items()} | {
    "pod-sets": (18, lambda n: [job_set(f"j{index}" for index in range(n))]),
    "from-map": (STRING - len("KEY="), reading_map),
}


def add_raw(repo, name, objects):
    spec = {"type": "manifest", "env": "prod", "reason": "A test.", "lifecycle": "run", "gpus": 0}
    # Through text, so that no object appears twice, which would be written as an alias.
    objects = yaml.safe_load_all(documents(objects))
    return repo.add(f"tenants/team/{name}.yaml", "Component", name, spec | {"objects": [*objects]})


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("raw"))
    for name, (most, make) in RAW.items():
        add_raw(lab, f"{name}-at", make(most))
        add_raw(lab, f"{name}-past", make(most + 1))
    add_raw(lab, "large", [job(), config_map(300_000)])
    add_raw(lab, "job-name", [job_set(["j" * 40])])
    add_raw(lab, "host", [job(INDEXED | {"completions": 10**9}, metadata={"name": "n" * 42})])
    add_raw(lab, "fqdn", [job(pod={"hostname": "h" * 31, "subdomain": "peers", "setHostnameAsFQDN": True})])
    found = {}
    for finding in lab.check().findings:
        found.setdefault(finding["file"].split("/")[-1].removesuffix(".yaml"), []).append(finding["message"])
    return found


@pytest.mark.parametrize("name", RAW)
def test_a_raw_object_passes_at_a_limit_and_not_past_it(refused, name):
    assert refused.get(f"{name}-at") is None
    assert len(refused[f"{name}-past"]) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("large", "bytes as Argo CD applies it, and the API server takes at most 260,096"),
        ("job-name", "JobSet takes at most 63"),
        ("host", "-999999999 has"),
        ("fqdn", "Linux takes at most 64"),
    ],
)
def test_a_raw_object_is_refused_with_the_numbers(refused, name, words):
    [message] = refused[name]
    assert words in message


def test_what_could_not_be_started_is_refused_at_its_line(lab):
    half = "x" * 70_000
    components = {
        "variable-at": f"envVars:\n  BIG: {'x' * (STRING - 4)}",
        "variable": f"envVars:\n  BIG: {'x' * (STRING - 3)}{OVER}: BIG has 131,072 bytes",
        "argument-at": f"args:\n- {'x' * STRING}",
        "argument": f"args:\n- a\n- {'x' * (STRING + 1)}{OVER}: Linux takes at most 131,071",
        "bytes": f"args:\n- {'é' * 70_000}{OVER}: 140,000 bytes",
        "expanded": f"envVars: {{A: {half}}}\nargs:\n- $(A)$(A){OVER}: 140,000 bytes",
        "escaped": f"envVars: {{A: {half}}}\nargs:\n- $$(A)$(A)",
        "all-at": f"envVars: {{A: {half}}}\nargs: [{'$(A), ' * 28}]",
        "all": f"envVars: {{A: {half}}}\nargs: [{'$(A), ' * 29}]{OVER}: at most 2,097,152",
        "object": f"envVars:\n  A: {half}\n  B: {'<' * 70_001}{OVER}: as Argo CD applies it",
        "memory-at": "memory: 12Mi",
        "memory": f"memory: 1Ki{OVER}: has 1Ki of memory, and a container runtime needs 12Mi",
        "spelt": f"memory: 2048Ki{OVER}",
        "sidecar": f"sidecars:\n- name: small\n  memory: 1Mi{OVER}: the container small",
        "folder": f"secrets:\n  token: /{'f' * 256}{OVER}: at most 255",
        "image": f"image: ghcr.io/acme/{'i' * 251}:v1{OVER}: 256 characters",
    }
    for name, spec in components.items():
        lab.component("team", name, spec)
    assert_as_marked(lab, lab.check())


def starts(arguments=(), variables=None):
    def usual_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (8 * 2**20, resource.getrlimit(resource.RLIMIT_STACK)[1]))

    try:
        subprocess.run(
            [shutil.which("true"), *arguments], env=variables or {}, check=True, preexec_fn=usual_stack
        )
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        return False
    return True


@pytest.mark.skipif(resource.getpagesize() != 4096, reason="the limits are those of pages of 4 KiB")
def test_the_kernel_has_the_same_limits():
    assert [starts(["x" * size]) for size in (STRING, STRING + 1)] == [True, False]
    assert [starts(variables={"BIG": "x" * (size - 4)}) for size in (STRING, STRING + 1)] == [True, False]
    assert [starts(["x" * 70_000] * count, {"A": "x" * 70_000}) for count in (28, 29)] == [True, False]


def test_a_folder_that_is_too_large_for_argo_cd_gets_a_warning(lab, monkeypatch):
    monkeypatch.setattr(limits, "_FOLDER_BYTES", 50_000)
    lab.component("team", "small", f"args: [{'x' * 20_000}]")
    assert lab.check().findings == []
    path = lab.component("team", "large", f"args: [{'x' * 30_000}]")
    lab.edit(path, "large}", "large}  # warning[over-limit]: a folder of more than 50,000")
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize("text", ["{}", "\\{}", "a script\n# {}\n"])
def test_no_text_makes_argo_cd_skip_a_file(text):
    body = {"data": text.format("+argocd:skip-file-rendering")}
    assert b"+argocd" not in documents([body])
    assert yaml.safe_load(documents([body])) == body
