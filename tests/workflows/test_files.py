"""What the linters, and the rules that they do not know, say of the workflows."""

import subprocess
import sys
from pathlib import Path

import pytest

from gpuplane.release.plan.report import MARKER
from tests.support.repo import PROJECT
from tests.testbed.programs import program
from tests.workflows.files import WORKFLOWS, runner_program, workflow

JOBS = {f"{name}:{key}": job for name in WORKFLOWS for key, job in workflow(name)["jobs"].items()}


def lint(*command):
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_and_shellcheck_pass():
    options = ["-config-file", ".github/actionlint.yaml", "-shellcheck", runner_program("shellcheck")]
    lint(program("actionlint"), *options, *(f".github/workflows/{name}" for name in WORKFLOWS))


def test_zizmor_passes():
    zizmor = Path(sys.executable).with_name("zizmor")
    lint(zizmor, "--offline", "--strict-collection", "--config", ".github/zizmor.yml", ".github")


@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if "steps" in job])
def test_a_job_ends_and_takes_no_text_into_its_scripts(name):
    assert JOBS[name]["timeout-minutes"] <= 60
    assert not any("${{" in step.get("run", "") for step in JOBS[name]["steps"])


def test_what_a_pull_request_starts_has_either_files_or_a_write_token():
    started = [name for name in WORKFLOWS if any("pull_request" in event for event in workflow(name)["on"])]
    writers = {
        name: job
        for name, job in JOBS.items()
        if name.split(":")[0] in started and "write" in job["permissions"].values()
    }
    assert list(writers) == ["check.yaml:comment", "verify.yaml:report"]
    for job in writers.values():
        assert "contents" not in job["permissions"]
        assert not any("uses" in step for step in job["steps"])


def test_one_job_pushes_and_it_waits_its_turn():
    pushers = [
        job for job in JOBS.values() if any("--push" in step.get("run", "") for step in job.get("steps", ()))
    ]
    assert [job["concurrency"] for job in pushers] == [
        {"group": "release-${{ inputs.environment }}", "queue": "max"}
    ]


def test_the_comment_is_found_by_the_plans_marker():
    assert JOBS["check.yaml:comment"]["steps"][0]["env"]["MARKER"] == MARKER
