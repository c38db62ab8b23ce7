"""gpuplane as users get it: from a wheel or a git URL, in an environment that has never seen the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.git import git
from tests.support.repo import PROJECT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_git_settings")]


def run(folder, *command):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def own_git_settings(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


@pytest.fixture
def upstream(tmp_path):
    """The project as it is now, committed, without what git ignores."""
    folder = tmp_path / "upstream"
    for path in git(PROJECT, "ls-files", "-coz", "--exclude-standard").stdout.decode().split("\0"):
        if (PROJECT / path).is_file():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / path, folder / path)
    commit_all(folder)
    return folder


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Start")


def install(folder, requirement):
    run(folder, sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = (sys.executable, "-m", "pip", "--python", folder / "venv/bin/python")
    run(
        folder,
        *pip,
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        PROJECT / "constraints.txt",
        requirement,
    )
    return folder / "venv/bin/gpuplane"


def from_nothing_to_published(folder, gpuplane):
    run(folder, gpuplane, "init", "mine", "--registry", "ghcr.io/acme", "--registry", "nvcr.io/nvidia")
    mine = folder / "mine"
    run(mine, gpuplane, "new", "tenant", "nlp", "--quota", "dev/h100=8")
    run(mine, gpuplane, "new", "component", "nlp/sft", "--image", "ghcr.io/acme/sft:v1", "--gpus", "8")
    assert "2 components of 2 tenants" in run(mine, gpuplane, "check")
    run(mine, gpuplane, "render", "--out", "rendered")
    commit_all(mine)
    run(mine, gpuplane, "publish", "dev")
    [job] = (mine / "rendered/dev").glob("clusters/main/tenants/nlp/workloads/sft-*.yaml")
    assert git(mine, "show", f"env/dev:{job.relative_to(mine / 'rendered/dev')}").stdout == job.read_bytes()
    for path in ("components/kinds.yaml", "policies/main.rego", ".github/workflows/check.yaml"):
        assert (mine / path).read_bytes() == (PROJECT / path).read_bytes()
    assert not (mine / "tools").exists()
    assert not (mine / ".github/workflows/ci.yaml").exists()
    return (mine / ".github/requirements.txt").read_text().splitlines()[-1]


def test_a_wheel(upstream, tmp_path):
    run(upstream, sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    shutil.rmtree(upstream)
    requirement = from_nothing_to_published(tmp_path, install(tmp_path, wheel))
    assert (tmp_path / "mine" / requirement).read_bytes() == wheel.read_bytes()


def test_a_git_url(upstream, tmp_path):
    commit = git(upstream, "rev-parse", "HEAD").stdout.decode().strip()
    gpuplane = install(tmp_path, f"git+{upstream.as_uri()}")
    shutil.rmtree(upstream)
    assert from_nothing_to_published(tmp_path, gpuplane) == f"gpuplane @ git+{upstream.as_uri()}@{commit}"
