"""The command in a session of its own, with a scratch folder of its own, so that all it leaves can be seen."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.catalogue import add_trait, add_type
from tests.support.repo import Result
from tests.testbed.processes import wait_for

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")

PATIENCE_SECONDS = 300
_COMMAND = "import os; os.sched_getaffinity = lambda _: {0, 1}; from gpuplane.cli.main import run; run()"
_CAPS = {resource.RLIMIT_DATA: 2 * 2**30, resource.RLIMIT_CPU: 120}

# Each works for days in little memory.
SPIN_JSONNET = "(local spin(n) = if n == 0 then 1 else spin(n - 1) + spin(n - 1); spin(50))"
SPIN_REGO = "every a in numbers.range(1, 9999) { every b in numbers.range(1, 9999) { every c in numbers.range(1, 9999) { a + b + c > 0 } } }"  # noqa: E501
_DIGITS = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
SPIN_CUE = "[" + " ".join(f"for x{n} in {_DIGITS}" for n in range(12)) + " if x11 < 0 {1}]"


def endless(repo, what):
    """Adds something that never ends, and a component that meets it. Returns the file to blame."""
    if what == "policy":
        repo.component("team", "stuck")
        return repo.write(
            "policies/spin.rego", f'package main\n\ndeny_spin contains "x" if {{ {SPIN_REGO} }}\n'
        )
    if what == "template":
        add_type(repo, "spin", f"assert {SPIN_JSONNET} > 0; {{}}")
        repo.component("team", "stuck", "type: spin\ngpus: 1")
        return "components/spin/template.jsonnet"
    repo.component("team", "stuck", "traits: [spin, burst]")
    if what == "patch":
        add_trait(repo, "spin", f"assert {SPIN_JSONNET} > 0; objects")
        return "traits/spin/patch.jsonnet"
    add_trait(repo, "spin", "objects", f"all: {SPIN_CUE}")
    return "traits/spin/schema.cue"


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    command: str
    seconds: float
    """Of processor time."""


@dataclass
class Running:
    process: subprocess.Popen
    scratch: Path

    def processes(self):
        """The living processes of its session."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, ValueError):
                if os.getsid(int(folder.name)) == self.process.pid:
                    state, parent, *rest = (folder / "stat").read_text().rpartition(")")[2].split()
                    command = (folder / "cmdline").read_text()
                    seconds = int(rest[9]) / os.sysconf("SC_CLK_TCK")
                    found += (
                        [Process(int(folder.name), int(parent), command, seconds)] if state != "Z" else []
                    )
        return found

    def reach(self, word):
        """Waits for a process below the command that has this in its arguments, and is busy in another group."""

        def matching():
            assert self.process.poll() is None, self.process.communicate()
            with suppress(ProcessLookupError):
                return [
                    each
                    for each in self.processes()
                    if word in each.command
                    and each.seconds > 0.5
                    and os.getpgid(each.pid) not in (self.process.pid, each.pid)
                ]

        return wait_for(f"a busy process with {word}", matching, timeout=PATIENCE_SECONDS)[0]

    def finish(self):
        """Waits for the end, and demands that nothing is left."""
        out, err = self.process.communicate(timeout=PATIENCE_SECONDS)
        wait_for("its processes to end", lambda: not self.processes(), seen=self.processes)
        assert list(self.scratch.iterdir()) == []
        assert "Traceback" not in err
        assert "bug in gpuplane" not in err
        return Result(self.process.returncode, out, err)


def _cap():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for kind, most in _CAPS.items():
        resource.setrlimit(kind, (most, most))


@contextmanager
def started(repo, *arguments, before=(), **variables):
    """On two cores, under a cap on memory and processor time. `before` is a command that runs it."""
    scratch = repo.root.with_name(f"scratch {os.urandom(4).hex()}")
    scratch.mkdir()
    process = subprocess.Popen(
        [*before, sys.executable, "-c", _COMMAND, "--repo", repo.root, *arguments],
        env=os.environ | {"TMPDIR": str(scratch)} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        preexec_fn=_cap,
    )
    running = Running(process, scratch)
    with process:
        try:
            yield running
        finally:
            for each in running.processes():
                with suppress(ProcessLookupError):
                    os.kill(each.pid, signal.SIGKILL)


def run(repo, *arguments, **options):
    with started(repo, *arguments, **options) as running:
        return running.finish()
