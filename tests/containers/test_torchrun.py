"""The real torchrun, under each launcher's real operator and the real Kueue."""

import re

import pytest

from tests.containers.training import Training, saving, training_bench

pytestmark = [pytest.mark.slow, pytest.mark.large_images]

TORCH_LAUNCHERS = ("job", "jobset", "trainjob", "pytorchjob")
TRAIN = """
import os, pathlib, signal, sys, time
import torch, torch.distributed as group

group.init_process_group("gloo")
told = []
signal.signal(signal.SIGTERM, lambda *_: told.append(True))
saved = pathlib.Path(os.environ["CHECKPOINT_DIR"], "model.pt")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
first = 0
if saved.exists():
    first, weights = torch.load(saved)
    model.load_state_dict(weights)
for step in range(first, first + 5 if first else sys.maxsize):
    # One rank pulls the weight towards 2 and the other towards 4, so only both together reach 3.
    optimizer.zero_grad()
    (model(torch.ones(1)) - 2 * (group.get_rank() + 1)).square().backward()
    optimizer.step()
    if step == 50:
        print("training", flush=True)
    ending = torch.tensor(len(told))
    group.all_reduce(ending)
    if ending:
        if group.get_rank() == 0:
            time.sleep(40)
            torch.save((step, model.state_dict()), saved)
        if "HURRY" not in os.environ:
            group.barrier()
        sys.exit(1)
    time.sleep(0.1)
print(f"rank {group.get_rank()} went on from step {first}, weight {model.module.weight.item():.2f}", flush=True)
group.destroy_process_group()
"""


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    with training_bench(tmp_path_factory.mktemp("torchrun")) as bench:
        yield bench


def start(bench, launcher, retries, **variables):
    run = Training(
        bench,
        launcher,
        image="ghcr.io/acme/torch:v1",
        command=["torchrun", "/train.py"],
        files={"/train.py": TRAIN},
        envVars={"PET_NPROC_PER_NODE": "1"} | variables,
        retries=retries,
        traits=saving(retries=retries),
    )
    run.prints("training", times=2)
    assert len({pod["spec"]["nodeName"] for pod in bench.pods("train")}) == 2
    return run


def assert_resumed(run):
    assert run.outcome() == "succeeded", run.bench.report()
    ends = dict(re.findall(r"rank (\d) went on from step (\d+), weight 3.00", run.output()))
    assert int(ends["0"]) == int(ends["1"]) >= 50


@pytest.mark.parametrize("launcher", TORCH_LAUNCHERS)
def test_preempted_training_writes_a_slow_checkpoint_and_resumes(bench, launcher):
    run = start(bench, launcher, retries=0)
    run.preempt()
    assert_resumed(run)


def test_with_torchruns_own_timeout_the_checkpoint_is_lost(bench):
    run = start(bench, "job", retries=0, TORCH_ELASTIC_SHUTDOWN_TIMEOUT="30")
    run.preempt()
    run.prints("training", times=2)
    assert bench.exec(bench.pods("train")[0], "ls", "/checkpoints") == ""


@pytest.mark.parametrize("launcher", ["job", "jobset"])
def test_a_rank_that_starts_again_while_the_leader_writes_loses_no_work(bench, launcher):
    run = start(bench, launcher, retries=10, HURRY="1")
    workload = run.workload()
    bench.client.patch(workload, {"spec": {"active": False}})
    bench.wait("the quick rank to end", lambda: len(bench.pods("train")) == 1)
    bench.client.patch(workload, {"spec": {"active": True}})
    assert_resumed(run)
