"""The workflow publishes only to the audience that was asked for."""

import os
import subprocess

import pytest

from tests.workflows.files import runner_program, workflow

JOBS = workflow("site.yaml")["jobs"]
OPEN = '{"build_type": "workflow", "public": true}'
CLOSED = '{"build_type": "workflow", "public": false}'


def test_nothing_runs_without_the_variable_and_the_check():
    assert JOBS["audience"]["if"] == "${{ vars.GPUPLANE_PAGES != '' }}"
    assert JOBS["build"]["if"] == "${{ needs.audience.outputs.publish == 'true' }}"
    assert JOBS["deploy"]["needs"] == "build" and "if" not in JOBS["deploy"]


@pytest.mark.parametrize(
    ("audience", "pages", "code", "publishes"),
    [
        ("private", CLOSED, 0, True),
        ("public", OPEN, 0, True),
        ("private", OPEN, 1, False),
        ("private", '{"build_type": "workflow"}', 1, False),
        ("true", OPEN, 2, False),
        ("public", "", 0, False),
        ("public", '{"build_type": "legacy", "public": true}', 0, False),
    ],
)
def test_the_audience(tmp_path, audience, pages, code, publishes):
    (tmp_path / "jq").symlink_to(runner_program("jq"))
    output = tmp_path / "output"
    variables = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "AUDIENCE": audience,
        "PAGES": pages,
        "GITHUB_OUTPUT": output,
    }
    # Where Pages is off, the API answers 404 and gh fails.
    script = 'gh() { echo "$PAGES"; [[ $PAGES ]]; }\n' + JOBS["audience"]["steps"][0]["run"]
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=variables, capture_output=True)
    assert (done.returncode, output.exists()) == (code, publishes), done.stdout + done.stderr
