"""A member's runs with `--code` under each real operator, behind the real guard and the real Kueue."""

import re
from contextlib import contextmanager
from dataclasses import replace

import pytest
import yaml

from tests.containers.bench import HERE, SMALL, new_repo
from tests.containers.guarded import UNTIL_DONE, guarded, read_until
from tests.containers.training import LAUNCHERS
from tests.testbed import kuberay
from tests.testbed.kueue import control_plane_with_kueue, rendered_settings
from tests.testbed.launchers import VARIABLES, launcher_crds, launcher_operators, require
from tests.testbed.nodes.images import read_image
from tests.testbed.upstream import crds

pytestmark = pytest.mark.slow

ADDONS = [*VARIABLES, "kuberay"]
GANGS = ["jobset", "pytorchjob", "trainjob", pytest.param("mpijob", marks=pytest.mark.large_images)]
BOTH_NODES = ("--gpus=8", "cpu=0.25", "memory=1Gi")

TRAIN = f"""
rank=${{PET_NODE_RANK:-$OMPI_COMM_WORLD_RANK}}
echo $rank > /tmp/rank
echo "$rank read $(cat data/note)"
[ "$1$rank" != fail1 ] || exit 7
[ "$1" = end ] || {{ {UNTIL_DONE}; }}
"""
RAY_TRAIN = """
import os, sys, time, ray
import notes
ray.init()

@ray.remote(num_gpus=4, num_cpus=0)
class Worker:
    def read(self):
        return notes.read()

workers = [Worker.remote(), Worker.remote()]
print("driver", notes.read())
for line in ray.get([worker.read.remote() for worker in workers]):
    print("worker", line)
print("all have read")
while sys.argv[1] == "wait" and not os.path.exists("/tmp/done"):
    time.sleep(0.2)
sys.exit(7 if sys.argv[1] == "fail" else 0)
"""
RAY_NOTES = """
import socket

def read():
    return f"{socket.gethostname()} read {open('data/note').read()}"
"""


@pytest.fixture(scope="module")
def shared_site(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    repo = new_repo(folder / "repo")
    kinds = [
        kind for kind in yaml.safe_load(repo.read("components/kinds.yaml")) if kind.get("addon") in ADDONS
    ]

    @contextmanager
    def start_plane(place):
        definitions = [*crds("cert-manager"), *launcher_crds(), *kuberay.definitions()]
        queued = [kind for kind in kinds if "integration" in kind]
        with (
            control_plane_with_kueue(place, definitions, queued, rendered_settings(repo)) as plane,
            launcher_operators(plane),
        ):
            yield plane

    addons = [*VARIABLES, {"kuberay": {"namespace": "kuberay-system"}}]
    repo.set("platform/lab.yaml", "main", kueue={})
    with guarded(repo, folder, addons, start_plane) as site:
        names = [(kind["apiVersion"], kind["kind"]) for kind in kinds]
        yield replace(site, other_kinds=(*names, ("v1", "ConfigMap")))


@pytest.fixture
def site(shared_site):
    with shared_site.for_test():
        yield shared_site


@pytest.fixture
def ada(site, tmp_path):
    member = site.member(tmp_path / "ada")
    member.write("data/note", "a note")
    return member


def push(site, name):
    image = f"ghcr.io/acme/{name}:v1"
    site.registry.push(image, read_image(HERE / f"images/{name}.toml"))
    return image


@pytest.fixture(params=GANGS)
def launcher(request):
    require(*LAUNCHERS[request.param][2])
    return request.param


@pytest.fixture
def gang(launcher, site, ada):
    """The words after `run`, for one rank on each of two pods. The script's argument is still missing."""
    ada.write("train.sh", TRAIN)
    image, start = (push(site, "openmpi-5"), ["mpirun"]) if launcher == "mpijob" else (SMALL, [])
    flags = (f"--image={image}", "--name=train", "--code=.", "--gpus=2", "nodes=2", f"launcher={launcher}")
    return ("team", *flags, "gracePeriod=5s", "--", *start, "sh", "train.sh")


def ranks_that_read(out):
    return sorted(re.findall(r"(\d) read a note$", out, re.MULTILINE))


def until_both_read(run):
    return read_until(run.stdout, "read a note\n") + read_until(run.stdout, "read a note\n")


def test_every_rank_has_the_code_and_can_be_read_and_entered(launcher, ada, gang):
    with ada.start("run", *gang, "wait") as run:
        assert ranks_that_read(until_both_read(run)) == ["0", "1"]
        assert ranks_that_read(ada.does("logs", "team/train")) == ["0", "1"]
        # mpirun shows the output of all ranks.
        expected = [["0", "1"], []] if launcher == "mpijob" else [["0"], ["1"]]
        assert [ranks_that_read(ada.does("logs", "team/train", f"--rank={n}")) for n in (0, 1)] == expected
        assert ada.does("shell", "team/train", stdin="cat /tmp/rank data/note") == "0\na note"
        assert ada.does("shell", "team/train", "--rank=1", stdin="cat /tmp/rank data/note") == "1\na note"
        for rank in (1, 0):
            # The pod can end before the shell does.
            ada.types("shell", "team/train", f"--rank={rank}", "--", "touch", "/tmp/done")
        assert run.wait(120) == 0, run.stderr.read()
    assert "0" in ranks_that_read(ada.does("logs", "team/train"))


def test_a_short_run_shows_all_its_output(ada, gang):
    assert ranks_that_read(ada.does("run", *gang, "end")) == ["0", "1"]


def test_a_rank_that_fails_gives_its_exit_code(launcher, ada, gang):
    failed = ada.types("run", *gang, "fail")
    # The training operator deletes the pod that has the code.
    codes = (1, 7) if launcher == "pytorchjob" else (7,)
    assert failed.code in codes and "1" in ranks_that_read(failed.out), failed.out + failed.err
    assert "has failed" in failed.err


def test_cancelling_a_gang(site, ada, gang):
    with ada.start("run", *gang, "wait") as run:
        until_both_read(run)
        cancel(site, ada, run)


def cancel(site, ada, run):
    """Cancels a run, and then deletes it, which must take its code and its other parts with it."""
    assert "Cancelled team/train-" in ada.does("cancel", "team/train")
    assert run.wait(120) == 1
    assert "is cancelled" in run.stderr.read().decode()
    site.bench.wait("its pods to go", lambda: not site.bench.pods("train"))
    [listed] = ada.reads("runs", "team")["runs"]
    assert (listed["phase"], listed["submittedBy"]) == ("cancelled", "ada")
    [owner] = site.code()[0]["metadata"]["ownerReferences"]
    site.kubectl_as("ada", "delete", f"{owner['kind']}/{owner['name']}")
    site.bench.wait("its parts to go", lambda: not site.submitted(), timeout=60)


@pytest.fixture(scope="module")
def ray_image(shared_site):
    """An image of Ray, while KubeRay runs."""
    bench = shared_site.bench
    with kuberay.operator(bench.sandbox, bench.plane):
        yield push(shared_site, "ray")


@pytest.fixture
def ray_job(ray_image, ada):
    """The words after `run`, for two workers. The script's argument is still missing."""
    ada.write("train.py", RAY_TRAIN)
    ada.write("notes.py", RAY_NOTES)
    flags = (f"--image={ray_image}", "--type=ray-job", "--code=.", "head={cpu: '0.25', memory: 1Gi}")
    return ("team", *flags, *BOTH_NODES, "--", "python", "train.py")


def hosts_that_read(out):
    return sorted(re.findall(r"(?:driver|worker) (\S+) read a note$", out, re.MULTILINE))


def until_all_read(site, run):
    """Nothing is written until the image is pulled and Ray has started, which can take minutes."""
    site.bench.ready("train", 4, timeout=600)
    return read_until(run.stdout, "all have read\n")


def writers(out):
    return set(re.findall(r"^\[(\w+)", out, re.MULTILINE))


@pytest.mark.large_images
def test_rays_driver_and_workers_have_the_code(site, ada, ray_job):
    with ada.start("run", *ray_job, "wait") as run:
        out = until_all_read(site, run)
        pods = [pod["metadata"] for pod in site.bench.pods("train")]
        head, *workers = (pod["name"] for pod in pods if "ray.io/node-type" in pod["labels"])
        assert len(workers) == 2
        assert hosts_that_read(out) == hosts_that_read(ada.does("logs", "team/train")) == [head, *workers]
        assert "Leave out --rank" in ada.types("logs", "team/train", "--rank=1").err
        assert ada.does("logs", "team/train", "--container=main").count("Ray runtime started") == 3
        assert ada.does("shell", "team/train", stdin="hostname; cat data/note") == f"{head}\na note"
        ada.does("shell", "team/train", "--", "touch", "/tmp/done")
        assert run.wait(120) == 0, run.stderr.read()
        assert writers(out + run.stdout.read().decode()) == {"submitter"}
    assert hosts_that_read(ada.does("logs", "team/train")) == [head, *workers]


@pytest.mark.large_images
def test_a_ray_driver_that_fails(ada, ray_job):
    failed = ada.types("run", *ray_job, "fail")
    assert (failed.code, len(set(hosts_that_read(failed.out)))) == (1, 3), failed.out + failed.err
    assert "exit code 7" in failed.err


@pytest.mark.large_images
def test_a_ray_worker_that_crashes_is_shown_and_the_job_is_cancelled(site, ada, ray_job):
    with ada.start("run", *ray_job, "wait") as run:
        until_all_read(site, run)
        *_, worker = (pod for pod in site.bench.pods("train") if "-worker-" in pod["metadata"]["name"])
        site.bench.exec(worker, "sh", "-c", "kill -9 $(pidof raylet)")
        assert "worker" in writers(read_until(run.stdout, "Some Ray subprocesses exited unexpectedly"))
        cancel(site, ada, run)
