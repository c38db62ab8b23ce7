"""Running a file of tests in a network that has only loopback.

A process with threads cannot move into such a network. So a second pytest runs the whole file there, in order
and up to the first failure, and this one reports what that one found.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.testbed.network_namespace import UNSHARE

_REPORTS = "GPUPLANE_TEST_REPORTS"
IS_ISOLATED = _REPORTS in os.environ


@cache
def obstacle():
    """Why this machine cannot isolate a process, or None."""
    if not shutil.which(UNSHARE[0]):
        return f"{UNSHARE[0]} is not installed"
    tried = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    return f"this machine allows no network namespace ({tried.stderr.strip()})" if tried.returncode else None


def record(report):
    """In the isolated pytest: hand a report to the outer one."""
    data = pytest.TestReport._to_json(report)
    with Path(os.environ[_REPORTS]).open("a") as file:
        print(json.dumps(data), file=file)


def relay(item, next_item):
    """In the outer pytest: report on a test as if it had run here."""
    # pytest leaves the last test's shared fixtures set up as far as the next test needs them.
    item.session._setupstate.teardown_exact(next_item)
    reports, output = _run_isolated(item.path, item.config.rootpath)
    own = [report for report in reports if report.nodeid == item.nodeid]
    if not own:
        failed = next((report.nodeid for report in reports if report.failed), None)
        why = (
            f"not reached, because {failed} failed"
            if failed
            else f"the isolated pytest ended early:\n{output}"
        )
        own = [
            pytest.TestReport(item.nodeid, item.location, {}, "failed", why, "setup"),
            pytest.TestReport(item.nodeid, item.location, {}, "passed", None, "teardown"),
        ]
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in own:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


@cache
def _run_isolated(path, root):
    folder = Path(tempfile.mkdtemp(prefix="gpuplane-isolated-"))
    file = folder / "reports.jsonl"
    file.touch()
    options = ["--exitfirst", "-p", "no:cacheprovider", f"--basetemp={folder / 'tmp'}"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-m", "pytest", *options, path],
        cwd=root,
        env=env | {_REPORTS: str(file)},
        capture_output=True,
        text=True,
    )
    reports = [pytest.TestReport._from_json(json.loads(line)) for line in file.read_text().splitlines()]
    for report in reports:
        if report.skipped:
            report.longrepr = tuple(report.longrepr)  # JSON has no tuples, and pytest insists on one here
    if done.returncode == 0:
        shutil.rmtree(folder)
    return reports, done.stdout + done.stderr
