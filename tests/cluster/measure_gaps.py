"""Measures how often gaps on the nodes keep a run from its guarantee. docs/hardware.md has the method and the results.

KUEUE_BIN=PATH python -m tests.cluster.measure_gaps [SCENARIO...]
"""

import random
import sys
import tempfile
from pathlib import Path

from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.neighbours import neighbourhood, new_repository
from tests.testbed.workloads import renamed

NODES, PER_NODE, GUARANTEE = 4, 8, 16


class Runs:
    """A neighbour's runs of 1, 2 and 4 GPUs, as copies of three rendered Jobs."""

    def __init__(self, place, rng):
        self.place, self.rng, self.running, self._count = place, rng, [], 0
        self._jobs = {gpus: place.rendered("other", f"run{gpus}", f"gpus: {gpus}") for gpus in (1, 2, 4)}

    @property
    def gpus(self):
        return sum(gpus for gpus, _ in self.running)

    def fill(self, limit):
        """Starts runs of random sizes, for as long as one fits the limit and a node."""
        while room := min(limit - self.gpus, PER_NODE - min(self.place.used())):
            gpus = self.rng.choice([gpus for gpus in self._jobs if gpus <= room])
            self._count += 1
            job = self.place.client.create(renamed(self._jobs[gpus], f"run-{self._count}"))
            assert self.place.starts(job)
            self.running.append((gpus, job))

    def end_down_to(self, limit):
        while self.gpus > limit:
            self.place.end(self.running.pop(self.rng.randrange(len(self.running)))[1])


def small_runs(place, rng):
    """Runs end at random, and new ones fill the guarantee again."""
    runs = Runs(place, rng)
    for _ in range(20):
        runs.end_down_to(GUARANTEE - 4)
        runs.fill(GUARANTEE)
        yield
    runs.end_down_to(0)


def borrowing_runs(place, rng):
    """Runs fill the pool by borrowing, and then end at random until the rest fits the guarantee."""
    runs = Runs(place, rng)
    for _ in range(10):
        runs.fill(NODES * PER_NODE)
        runs.end_down_to(GUARANTEE)
        yield
    runs.end_down_to(0)


def mixed_services(place, rng):
    """Three services with replicas of 1, 2 and 4 GPUs are scaled at random within the guarantee."""
    replicas = dict.fromkeys((1, 2, 4), 1)
    services = {gpus: place.serve("other", f"web{gpus}", 1, gpus) for gpus in replicas}
    for _ in range(20):
        gpus = rng.choice(list(replicas))
        left = GUARANTEE - sum(size * count for size, count in replicas.items() if size != gpus)
        replicas[gpus] = rng.randint(1, left // gpus)
        place.scale(services[gpus], replicas[gpus])
        yield


def borrowing_service(place, _):
    """A service with replicas of 2 GPUs grows to the whole pool, and shrinks to the guarantee one replica at a time."""
    service = place.serve("other", "web", 1, 2)
    for _ in range(3):
        for replicas in range(NODES * PER_NODE // 2, GUARANTEE // 2 - 1, -1):
            place.scale(service, replicas)
        yield


def full_rollouts(place, _):
    """A service with replicas of 2 GPUs fills the guarantee, and gets new images."""
    place.serve("other", "web", GUARANTEE // 2, 2)
    for version in range(2, 7):
        place.serve("other", "web", GUARANTEE // 2, 2, version)
        yield


SCENARIOS = (small_runs, borrowing_runs, mixed_services, borrowing_service, full_rollouts)


def main(chosen):
    with tempfile.TemporaryDirectory() as folder, control_plane_with_kueue(Path(folder, "plane")) as plane:
        for scenario in (found for found in SCENARIOS if not chosen or found.__name__ in chosen):
            for topology in (True, False):
                quotas = {"other": GUARANTEE, "owner": NODES * PER_NODE - GUARANTEE}
                root = Path(folder, f"{scenario.__name__}-{topology}")
                repo, env = new_repository(root, quotas, NODES, PER_NODE, topology)
                with neighbourhood(plane.client, repo, env) as place:
                    empty = [place.used().count(0) for _ in scenario(place, random.Random(1))]
                print(
                    f"{scenario.__name__}, {'with' if topology else 'without'} a topology: of {len(empty)} moments, "
                    f"{sum(count < 2 for count in empty)} without two empty nodes, {empty.count(0)} without one",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
