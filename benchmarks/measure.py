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
from statistics import median

from gpuplane.engines.parallel import cores

_SAMPLE_SECONDS = 0.05
# Adding up a process's pages takes the kernel a while, and that must not slow what is timed.
_SAMPLING_SHARE = 0.04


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
    """The highest sampled sum of proportional set sizes (PSS), in bytes. 0 where there is no /proc."""


def measure(jobs: Sequence[Job]) -> Cost:
    """Runs as many jobs at once as there are cores. This process must have no other children."""
    memory, cpu, start = 0, _cpu_of_children(), time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        futures = [pool.submit(_run, job) for job in jobs]
        pause = _SAMPLE_SECONDS
        while wait(futures, pause).not_done:
            before = time.thread_time()
            memory = max(memory, sum(map(_proportional_size, _descendants())))
            pause = max(_SAMPLE_SECONDS, (time.thread_time() - before) / _SAMPLING_SHARE)
    ends = [future.result() for future in futures]
    return Cost(max(ends) - start, _cpu_of_children() - cpu, memory)


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(
        median(cost.wall for cost in costs),
        median(cost.cpu for cost in costs),
        max(cost.memory for cost in costs),
    )


def _run(job: Job) -> float:
    for step in job:
        with step.stdout.open("wb") as stdout:
            result = subprocess.run(step.command, stdout=stdout, stderr=subprocess.PIPE, text=True)
        if result.returncode not in step.exits:
            command = " ".join(map(str, step.command))
            said = result.stderr or step.stdout.read_text("utf-8")[-2000:]
            raise BenchmarkError(f"{command} exited with {result.returncode}:\n{said}")
    return time.perf_counter()


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(process.name))

    def below(pid: int) -> list[int]:
        return [each for child in children.get(pid, ()) for each in (child, *below(child))]

    return below(os.getpid())


def _proportional_size(pid: int) -> int:
    """A page that several processes share, as forked workers do, is divided among them."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_bytes().splitlines():
            if line.startswith(b"Pss:"):
                return int(line.split()[1]) * 1024
    return 0
