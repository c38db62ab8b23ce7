"""The real Open MPI 4 and 5 over our sshd, under the real MPI operator and the real Kueue."""

import re

import pytest

from tests.containers.training import Training, saving, training_bench

pytestmark = [pytest.mark.slow, pytest.mark.large_images]

LONGEST_NAME = "llama-3-70b-with-the-longest-name-of-all"
TRAIN = """
import os, pathlib, signal, sys, time
from mpi4py import MPI

world, told = MPI.COMM_WORLD, []
signal.signal(signal.SIGTERM, lambda *_: told.append(True))
saved = pathlib.Path(os.environ["CHECKPOINT_DIR"], str(world.rank))
if all(world.allgather(saved.exists())):
    print(f"rank {world.rank} went on from step {saved.read_text()}", flush=True)
    sys.exit()
step = 1
print("training", flush=True)
while not world.allreduce(len(told)):
    step += 1
    time.sleep(0.2)
time.sleep(10)
saved.write_text(str(step))
"""
MEET = """
import os, socket
from mpi4py import MPI

world = MPI.COMM_WORLD
is_bound = os.sched_getaffinity(0) != os.sched_getaffinity(1)
for rank, facts in enumerate(world.gather((socket.gethostname(), os.environ["NOTE"], is_bound)) or ()):
    print("rank", rank, *facts, flush=True)
"""


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    with training_bench(tmp_path_factory.mktemp("mpi")) as bench:
        yield bench


@pytest.fixture(params=["4", "5"])
def image(request):
    return f"ghcr.io/acme/openmpi-{request.param}:v1"


def start(bench, image, code, **spec):
    """One rank on each of two pods."""
    own = {"gpus": 2, "nodes": 2, "command": ["mpirun", "python", "/code.py"], "retries": 0}
    return Training(bench, "mpijob", image=image, files={"/code.py": code}, **own | spec)


def test_the_ranks_are_on_both_pods_with_their_variables(bench, image):
    run = start(bench, image, MEET, name=LONGEST_NAME, gpus=4, envVars={"NOTE": "it's  $x"})
    assert run.outcome() == "succeeded", bench.report()
    name = run.live()["metadata"]["name"]
    hosts = [f"{name}-launcher"] * 2 + [f"{name}-worker-0"] * 2
    lines = [line for line in run.output().splitlines() if line.startswith("rank")]
    assert lines == [f"rank {rank} {host} it's  $x False" for rank, host in enumerate(hosts)]


def test_one_node_starts_before_its_name_resolves(bench, image):
    run = start(bench, image, "print('alone')", nodes=1)
    assert run.outcome() == "succeeded", bench.report()
    assert run.output().count("alone") == 2


def steps_resumed_from(run):
    assert run.outcome() == "succeeded", run.bench.report()
    return dict(re.findall(r"rank (\d) went on from step (\d+)", run.output()))


def test_preempted_ranks_write_a_slow_checkpoint_and_resume(bench, image):
    run = start(bench, image, TRAIN, traits=saving(retries=0))
    run.prints("training", times=2)
    run.preempt()
    steps = steps_resumed_from(run)
    assert steps["0"] == steps["1"]


def test_a_drained_worker_uses_no_retry_and_does_not_finish_the_run(bench, image):
    run = start(bench, image, TRAIN, traits=saving(retries=0))
    run.prints("training", times=2)
    _, worker = bench.pods("train")
    run.evict(worker)
    steps = steps_resumed_from(run)
    assert steps["0"] == steps["1"]


def test_a_drained_launcher_is_replaced_once_the_checkpoint_is_written(bench, image):
    run = start(bench, image, TRAIN, traits=saving())
    run.prints("training", times=2)
    launcher, _ = bench.pods("train")
    run.evict(launcher)
    steps = steps_resumed_from(run)
    assert steps["0"] == steps["1"]


def test_a_rank_that_crashes_uses_up_the_retries(bench, image):
    crash = "from mpi4py import MPI\nprint('up', flush=True)\nMPI.COMM_WORLD.rank and MPI.COMM_WORLD.Abort(3)"
    run = start(bench, image, crash, retries=1)
    assert run.outcome() == "failed"
    launchers = [pod for pod in bench.pods("train") if "-launcher-" in pod["metadata"]["name"]]
    ends = [pod["status"]["containerStatuses"][0]["state"]["terminated"] for pod in launchers]
    assert [end["exitCode"] for end in ends] == [3, 3], run.output()


def test_an_images_own_user_can_log_in(bench):
    run = start(bench, "ghcr.io/acme/openmpi-5:v1", "import os\nprint('user', os.getuid())", user="1001:100")
    assert run.outcome() == "succeeded", bench.report()
    assert run.output().count("user 1001") == 2


def test_without_a_command_the_entry_point_runs(bench):
    spec = {"gpus": 2, "nodes": 2, "args": ["hostname"], "retries": 0}
    run = Training(bench, "mpijob", image="ghcr.io/acme/openmpi-5:v1", **spec)
    assert run.outcome() == "succeeded", bench.report()
    name = run.live()["metadata"]["name"]
    assert {f"{name}-launcher", f"{name}-worker-0"} <= set(run.output().split())
