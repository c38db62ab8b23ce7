"""Running programs, and measuring them together with all that they start."""

import os
import resource
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpuplane.operations.workers import cores

_SAMPLE_SECONDS = 0.05


class BenchmarkError(Exception):
    """The figures would mean nothing."""


@dataclass(frozen=True)
class Step:
    command: Sequence[str | Path]
    stdout: Path
    exits: Sequence[int] = (0,)


Job = Sequence[Step]
"""Steps that run one after another."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: int
    """The highest sampled sum of resident bytes. 0 where there is no /proc."""


def measure(jobs: Sequence[Job]) -> Cost:
    """Runs as many jobs at once as there are cores. This process must have no other children."""
    memory, cpu, start = 0, _cpu_of_children(), time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        futures = [pool.submit(_run, job) for job in jobs]
        while wait(futures, _SAMPLE_SECONDS).not_done:
            memory = max(memory, _memory_of_descendants())
    ends = [future.result() for future in futures]
    return Cost(max(ends) - start, _cpu_of_children() - cpu, memory)


def _run(job: Job) -> float:
    for step in job:
        with step.stdout.open("wb") as stdout:
            result = subprocess.run(step.command, stdout=stdout, stderr=subprocess.PIPE, text=True)
        if result.returncode not in step.exits:
            command = " ".join(map(str, step.command))
            raise BenchmarkError(f"{command} exited with {result.returncode}:\n{result.stderr}")
    return time.perf_counter()


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory_of_descendants() -> int:
    children: dict[int, list[tuple[int, int]]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
            parent, pages = int(fields[1]), int(fields[21])
            children.setdefault(parent, []).append((int(process.name), pages))

    def below(pid: int) -> int:
        return sum(pages + below(child) for child, pages in children.get(pid, ()))

    return below(os.getpid()) * resource.getpagesize()
