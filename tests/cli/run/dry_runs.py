"""Typing `gpuplane run --dry-run`, and reading what it prints."""

import io
import json
import re

from tests.support.repo import document

IMAGE = "ghcr.io/acme/app:v1"
FROM_FLAGS = ("nlp", "--env", "dev", "--image", IMAGE)
EXPERIMENT = document("Component", "trial", f"type: training-job\nenv: dev\nimage: {IMAGE}\ngpus: 2")


def dry_run(repo, *words):
    return repo.run("run", "--dry-run", *words)


def objects_of(repo, *words):
    result = dry_run(repo, "--format=json", *words)
    assert result.code == 0, result.out + result.err
    return json.loads(result.out)["items"]


def job_of(repo, *words):
    [job] = (body for body in objects_of(repo, *words) if body["kind"] == "Job")
    return job


def pod_of(job):
    return job["spec"]["template"]["spec"]


def main_of(job):
    return pod_of(job)["containers"][0]


def variables_of(job):
    return {variable["name"]: variable.get("value") for variable in main_of(job)["env"]}


def gpus_of(job):
    return int(main_of(job)["resources"]["limits"].get("nvidia.com/gpu", 0))


def as_started(words, variables):
    """What a container is started with. See `Expand` in Kubernetes' third_party/forked/golang/expansion."""

    def expand(match):
        return "$" if match[0] == "$$" else variables.get(match[1], match[0])

    return [re.sub(r"\$\$|\$\(([^)]*)\)", expand, word) for word in words]


def give_input(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
