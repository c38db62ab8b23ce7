"""docs/start.md, typed into a shell from top to bottom."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.docs.commands import session
from tests.support.git import git

pytestmark = pytest.mark.slow

GIT_SETTINGS = "[user]\nname = Newcomer\nemail = newcomer@example.com\n"


def pattern(shown):
    """`...` stands for any text within a line, and on a line of its own for any lines."""
    return "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )


def test_from_an_empty_folder_to_a_promoted_service(tmp_path):
    (tmp_path / "gitconfig").write_text(GIT_SETTINGS)
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    folder = tmp_path
    for command, shown in session("docs/start.md"):
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
            continue
        done = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True)
        report = f"$ {command}\n{done.stdout}{done.stderr}"
        assert done.returncode == int(shown.startswith("error[")), report
        assert re.fullmatch(pattern(shown), done.stdout), report

    path = "env/prod:clusters/main/tenants/search/workloads/embedder.yaml"
    objects = yaml.safe_load_all(git(tmp_path / "remote.git", "show", path).stdout)
    [spec] = (each["spec"] for each in objects if each["kind"] == "Deployment")
    assert spec["replicas"] == 2
    assert spec["template"]["spec"]["containers"][0]["image"] == "ghcr.io/acme/embedder:1.1"
