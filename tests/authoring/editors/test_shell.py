"""Completion in bash, the hook in git, and what a terminal shows."""

import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from gpuplane.cli.commands import split_command
from gpuplane.cli.main import parser
from tests.docs.commands import command_parsers
from tests.support.repo import PROJECT, Repo

ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "TERM": "xterm"}
COMPLETE = """
eval "$(gpuplane completion bash)"
function=$(complete -p gpuplane | sed 's/.*-F \\([^ ]*\\).*/\\1/')
for COMP_LINE; do
  COMP_POINT=${#COMP_LINE}
  "$function" gpuplane 2>/dev/null
  echo "${COMPREPLY[@]}"
done
"""


def test_bash_completes_commands_flags_and_names():
    expected = {
        "gpuplane prom": {"promote"},
        "gpuplane check --ba": {"--base"},
        "gpuplane promote ": {"dev", "staging", "prod"},
        "gpuplane set nlp/sf": {"nlp/sft-run"},
        "gpuplane explain tra": {
            "training-job",
            "trait-mismatch",
            "trait-conflict",
            "trait-required",
            "trait-grants",
        },
    }
    command = ["bash", "-c", COMPLETE, "bash", *expected]
    lines = subprocess.check_output(command, cwd=PROJECT, env=ENV, text=True).splitlines()
    assert [set(line.split()) for line in lines] == list(expected.values())


@pytest.mark.parametrize("command", command_parsers().values(), ids=lambda command: command.prog)
def test_help_has_examples_that_parse(command):
    examples = command.format_help().partition("examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        arguments, rest = parser().parse_known_args(split_command(shlex.split(example)[1:])[0])
        assert arguments.handler == command.get_default("handler")
        assert not rest or (hasattr(arguments, "assignments") and all(word[0] != "-" for word in rest)), (
            example
        )


@pytest.mark.slow
def test_the_hook_judges_the_first_commit_whole_and_then_only_changes(tmp_path):
    repo = Repo(tmp_path / "repo")
    assert repo.run("init").code == 0
    env = ENV | {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "GIT_CONFIG_GLOBAL": os.devnull}

    def run(*command):
        return subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)

    def commit(*flags):
        assert run("git", "add", ".").returncode == 0
        return run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-am", "A", *flags)

    assert run("pre-commit", "install").returncode == 0
    repo.component("example", "big", "env: dev\ngpu: 1")
    refused = commit()
    assert (refused.returncode, "error[unknown-field]" in refused.stderr) == (1, True), refused.stderr

    assert commit("--no-verify").returncode == 0
    repo.write("tenants/example/hello.yaml", repo.read("tenants/example/hello.yaml") + "# A comment.\n")
    passed = commit()
    assert (passed.returncode, "Passed" in passed.stderr) == (0, True), passed.stderr

    (repo.root / "tenants/example/tenant.yaml").unlink()
    assert "error[missing-document]" in commit().stderr

    [published] = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_bytes())
    [local] = yaml.safe_load(repo.read(".pre-commit-config.yaml"))["repos"][0]["hooks"]
    assert (local | {"language": "python"}).items() <= published.items()
    assert run("pre-commit", "validate-manifest", PROJECT / ".pre-commit-hooks.yaml").returncode == 0


def on_terminal(repo, *arguments, **variables):
    ours, theirs = pty.openpty()
    command, shown = ["gpuplane", "--repo", repo.root, *arguments], b""
    env = ENV | {"NO_COLOR": ""} | variables
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    return shown.decode()


def test_colour_is_for_terminals_without_no_color(lab):
    assert "\x1b[1m" in on_terminal(lab, "explain", "yaml")
    for plain in (on_terminal(lab, "explain", "yaml", NO_COLOR="1"), lab.run("explain", "yaml").out):
        assert "Fix" in plain and "\x1b" not in plain


def test_a_long_build_shows_progress_only_on_a_terminal(lab):
    for number in range(59):
        lab.tenant(f"t{number}", "quota: {}")
    *steps, last = on_terminal(lab, "check", NO_COLOR="1").split("\r\x1b[K")
    assert (steps[1], steps[-1]) == ("Building: 0 of 60 tenants", "Building: 60 of 60 tenants")
    assert last.startswith("Passed")
    assert lab.run("check").err == ""
