"""Runs the workflows' own `run:` steps against a bare repository, as GitHub's runner would.

git, bash, jq and gpuplane are real. `gh` is gh_stand_in.py, `actions/checkout` is replayed with git, and
the action that installs gpuplane is replaced by the gpuplane under test.
"""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from tests.support.git import git
from tests.workflows.expressions import as_text, expand, should_run
from tests.workflows.files import runner_program, workflow

REPOSITORY = "acme/platform"


@dataclass
class Run:
    results: dict = field(default_factory=dict)
    """By job, for those that ran steps: success or failure."""
    log: str = ""
    summary: str = ""

    @property
    def failed(self):
        return [job for job, result in self.results.items() if result == "failure"]


class GitHub:
    def __init__(self, remote, folder):
        self.remote, self.folder, self._state = remote, folder, folder / "state.json"
        (folder / "bin").mkdir(parents=True)
        stand_in = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("gh_stand_in.py"))])
        gpuplane = shlex.join([sys.executable, "-m", "gpuplane"])
        for name, command in {"gh": stand_in, "gpuplane": gpuplane}.items():
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / "bin" / name).chmod(0o755)
        (folder / "bin/jq").symlink_to(runner_program("jq"))
        self._state.write_text(json.dumps({"calls": [], "comments": [], "pulls": [], "statuses": {}}))

    @property
    def state(self):
        return json.loads(self._state.read_text("utf-8"))

    def add(self, kind, item):
        state = self.state
        state[kind].append(item)
        self._state.write_text(json.dumps(state), "utf-8")

    def dispatch(self, name, **inputs):
        inputs = {key.replace("_", "-"): value for key, value in inputs.items()}
        return self.trigger(name, "workflow_dispatch", inputs=inputs)

    def trigger(self, name, event_name, inputs=None, **github):
        github = {"event_name": event_name, "repository": REPOSITORY, "ref": "refs/heads/main"} | github
        run = Run()
        self._workflow(run, workflow(name), event_name, github, inputs or {}, None)
        return run

    def _workflow(self, run, content, event_name, github, inputs, ceiling):
        declared = (content["on"][event_name] or {}).get("inputs", {})
        assert inputs.keys() <= declared.keys()
        inputs = {key: inputs[key] if key in inputs else each["default"] for key, each in declared.items()}
        done = {}
        for name, job in content["jobs"].items():
            needs = {job["needs"]: done[job["needs"]]} if "needs" in job else {}
            writes = {key for key, level in job["permissions"].items() if level == "write"}
            assert ceiling is None or writes <= ceiling, f"{name} asks for more than its caller has"
            writes = set() if _is_from_fork(github) else writes
            # The stand-in reads the job's permissions from its token.
            contexts = {"github": github | {"token": " ".join(writes)}, "inputs": inputs, "needs": needs}
            contexts["secrets"] = {}
            if not should_run(job, contexts, succeeded=all(n["result"] == "success" for n in needs.values())):
                done[name] = {"result": "skipped"}
            elif "uses" in job:
                [(key, values)] = expand(job.get("strategy", {}), contexts).get("matrix", {"": [0]}).items()
                for value in values:
                    given = expand(job["with"], contexts | {"matrix": {key: value}})
                    called = workflow(Path(job["uses"]).name)
                    self._workflow(run, called, "workflow_call", github, given, writes)
            else:
                assert content["defaults"]["run"]["shell"] == "bash"
                env = content.get("env", {}) | job.get("env", {})
                done[name] = self._job(run, job, env, contexts, writes)
                run.results[expand(job["name"], contexts)] = done[name]["result"]

    def _job(self, run, job, env, contexts, writes):
        folder = Path(mkdtemp(dir=self.folder))
        (folder / "work").mkdir()
        contexts, succeeded = contexts | {"steps": {}}, True
        for step in job["steps"]:
            if not should_run(step, contexts, succeeded=succeeded):
                continue
            if step.get("uses", "").startswith("actions/checkout@"):
                self._checkout(folder / "work", expand(step["with"], contexts), contexts["github"], writes)
            elif "uses" in step:
                assert step["uses"] == "./.github/actions/install"
            else:
                variables = {k: as_text(v) for k, v in expand(env | step.get("env", {}), contexts).items()}
                code, outputs = self._script(run, folder, as_text(expand(step["run"], contexts)), variables)
                contexts["steps"][step.get("id")] = {"outputs": outputs}
                succeeded &= code == 0 or bool(expand(step.get("continue-on-error"), contexts))
        outputs = expand(job.get("outputs", {}), contexts)
        return {"result": "success" if succeeded else "failure", "outputs": outputs}

    def _checkout(self, work, options, github, writes):
        """As for a private repository: fetching needs the persisted credentials, and pushing also the right."""
        assert options["fetch-depth"] == 0
        git(work, "init", "--quiet", "--template=")
        git(work, "remote", "add", "origin", self.remote)
        git(work, "fetch", "origin", "+refs/heads/*:refs/remotes/origin/*")
        ref = options.get("ref", github["ref"])
        if ref.startswith("refs/pull/"):
            git(work, "fetch", "origin", f"+{ref}:refs/remotes/{ref.removeprefix('refs/')}")
            git(work, "checkout", f"refs/remotes/{ref.removeprefix('refs/')}")
        else:
            branch = ref.removeprefix("refs/heads/")
            git(work, "checkout", "-B", branch, f"refs/remotes/origin/{branch}")
        if not options["persist-credentials"]:
            git(work, "remote", "set-url", "origin", work / "no-credentials")
        elif "contents" not in writes:
            git(work, "remote", "set-url", "--push", "origin", work / "read-only")

    def _script(self, run, folder, script, variables):
        output, summary = folder / "output", folder / "summary"
        for file in (output, summary):
            file.write_text("")
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("GH_", "GITHUB_"))
        }
        runner = {
            "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GH_STATE": str(self._state),
            "RUNNER_TEMP": str(folder),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": "https://github.example.com",
            "GITHUB_RUN_ID": "1",
            "GITHUB_ACTOR": "ada",
            "GITHUB_ACTOR_ID": "7",
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=folder / "work",
            env=inherited | runner | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        run.log += done.stdout + done.stderr
        run.summary += summary.read_text("utf-8")
        return done.returncode, dict(line.split("=", 1) for line in output.read_text("utf-8").splitlines())


def _is_from_fork(github):
    """Only `pull_request` gives a fork a read-only token."""
    return (
        github["event_name"] == "pull_request"
        and github["event"]["pull_request"]["head"]["repo"]["full_name"] != REPOSITORY
    )
