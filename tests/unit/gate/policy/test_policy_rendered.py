"""The policies against what gpuplane really renders."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gpuplane.gate.policy.context_shape import CONTEXT
from tests.support.repo import PROJECT
from tests.testbed.programs import program


@pytest.fixture(scope="module")
def prod(tmp_path_factory):
    out = tmp_path_factory.mktemp("rendered") / "out"
    gpuplane = Path(sys.executable).with_name("gpuplane")
    subprocess.run([gpuplane, "render", "--repo", PROJECT, "--env", "prod", "--out", out], check=True)
    return out / "prod"


def test_conftest_passes_the_example(prod):
    command = [program("conftest"), "test", "-p", PROJECT / "policies", "-d", prod / "policy-data.json", prod]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def keys_beyond(shape, value):
    if shape is not None:
        for key, part in enumerate(value) if isinstance(value, list) else value.items():
            if "*" in shape or key in shape:
                yield from keys_beyond(shape.get(key, shape.get("*")), part)
            else:
                yield key


def test_policies_may_refer_to_all_of_the_context(prod):
    context = json.loads((prod / "policy-data.json").read_text())["gpuplane"]
    assert set(context) == set(CONTEXT)
    assert list(keys_beyond(CONTEXT, context)) == []
