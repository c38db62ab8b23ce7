"""Times `run` and the guard against a real API server, and the first line of output on real nodes. Prints Markdown."""

import json
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.__main__ import positive
from benchmarks.fleet import ENVIRONMENTS, REPOSITORY, generate
from benchmarks.measure import BenchmarkError
from benchmarks.rows import run_start
from benchmarks.tenants import HARDWARE
from gpuplane.model.errors import GpuplaneError
from gpuplane.model.values import Json
from tests.containers.bench import NAMESPACE, SMALL, new_repo
from tests.containers.guarded import guarded
from tests.support.git import GitRepo
from tests.support.member import Member
from tests.support.repo import Repo, objects_in
from tests.testbed.client import Client, ref
from tests.testbed.control_plane import control_plane
from tests.testbed.guard import bare_job, guard_process, of_kind, wait_until_guarded
from tests.testbed.programs import program
from tests.testbed.repository import Repository
from tests.testbed.upstream import all_crds

_ENV = ENVIRONMENTS[0]
_IMAGE = "ghcr.io/acme/sft:v1"
_CHECK = "`check` of the example"
_KUBECTL = "`kubectl create`, then `kubectl logs -f`"
_CODE = REPOSITORY / "tools/gpuplane/live"
_REQUESTS = 200


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.experiments", description=__doc__)
    parser.add_argument("--tenants", type=positive, nargs="*", default=[10, 1000], metavar="N")
    parser.add_argument("--rounds", type=positive, default=9, metavar="N", help="the median is shown")
    parser.add_argument("--no-nodes", action="store_true", help="skip the real nodes, which need root")
    arguments = parser.parse_args()
    parts = [partial(_fleet, tenants) for tenants in arguments.tenants]
    try:
        for part in parts if arguments.no_nodes else [*parts, _first_line]:
            with TemporaryDirectory(prefix="gpuplane-benchmark-") as folder:
                print(*part(arguments.rounds, Path(folder)), "", sep="\n", flush=True)
    except (BenchmarkError, GpuplaneError) as error:
        sys.exit(f"error: {error}")


def _fleet(tenants: int, rounds: int, folder: Path) -> Iterator[str]:
    """Every tenant has submit wherever it has a quota. The cluster has the namespace of only the first."""
    fleet = generate(tenants)
    for tenant in fleet.tenants:
        tenant.spec["submit"] = list(tenant.spec["quota"])
    fleet.write(folder / "repo")
    addons = Repository(folder / "repo").specs("Cluster")["onprem"]["addons"]
    Repo(folder / "repo").set("platform/cluster.yaml", "onprem", addons=[*addons, "cert-manager"])
    repo, tenant = GitRepo.of(Repo(folder / "repo")), fleet.tenants[0]
    repo.report("publish", _ENV, "--push")
    files, group, namespace = repo.files_at(f"env/{_ENV}"), tenant.spec["groups"][0], f"{tenant.name}-{_ENV}"
    guard = objects_in(files["clusters/onprem/shared/guard.yaml"])
    own = (path for path in files if "/shared/" in path or f"/{tenant.name}/tenancy/" in path)
    objects = [body for path in own if path.endswith(".yaml") for body in objects_in(files[path])]
    with control_plane(folder / "plane", all_crds()) as plane:
        plane.client.apply(ref("v1", "Namespace", "monitoring"))
        for body in sorted(objects, key=lambda body: body["kind"] != "Namespace"):
            plane.client.apply(body)
        with guard_process(plane.client, guard, folder / "guard") as opa:
            as_member = plane.client.acting_as("ada", group)
            ada = Member.at(folder / "ada", repo.remote, plane, "ada", group, _ENV)
            hardware = next(name for name, quota in tenant.spec["quota"][_ENV].items() if "gpus" in quota)
            selector = HARDWARE[hardware]["nodeLabels"]
            wait_until_guarded(as_member, namespace, _IMAGE, nodeSelector=selector)
            run = partial(
                _until_output, ada, tenant.name, f"--image={_IMAGE}", f"hardware={hardware}", "--detach"
            )
            rows = {
                _CHECK: lambda: run_start("example").wall,
                "`run`": run,
                "`run --code`": partial(run, f"--code={_CODE}"),
                "`run --no-fetch`": partial(run, "--no-fetch"),
            }
            yield from _table(f"{tenants:,} tenants, until the Job exists", rows, rounds)
            # As the guard completes it, since Pod Security would warn the administrator of a bare one.
            job = bare_job("plain", namespace, _IMAGE, nodeSelector=selector)
            full = as_member.create(job, dry_run=True)["spec"]["template"]["spec"]
            own = bare_job("plain", namespace, _IMAGE, **full)
            yield from _latency({"an administrator": (plane.client, own), "a member": (as_member, job)})
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{opa.process.pid}/status").read_text())[0]
            [container] = of_kind(guard, "Deployment")[0]["spec"]["template"]["spec"]["containers"]
            limit = container["resources"]["limits"]["memory"]
            yield f"The guard's highest resident memory was {int(peak) // 1024} MiB, and its limit is {limit}."


def _until_output(member: Member, *words: str) -> float:
    """The seconds from the start of `run` to its first line on standard output."""
    start = time.perf_counter()
    with member.start("run", *words, "--", "echo", "hello") as process:
        line, seconds = process.stdout.readline(), time.perf_counter() - start
        said = process.communicate()[1].decode()
        if process.returncode or not line:
            raise BenchmarkError(f"run exited with {process.returncode}:\n{said}")
    return seconds


def _table(title: str, rows: Mapping[str, Callable[[], float]], rounds: int) -> Iterator[str]:
    """The rows take turns. The first round is not counted, as it copies the repository and fills the caches."""
    random = Random(0)

    def sample(time_once: Callable[[], float]) -> float:
        # Kueue and the kubelet act once a second, and no row may keep in step with them.
        time.sleep(random.random())
        return time_once()

    samples = [list(map(sample, rows.values())) for _ in range(rounds + 1)][1:]
    medians = [median(column) for column in zip(*samples, strict=True)]
    yield from (f"| {title} | Seconds | / the first |", "|---|--:|--:|")
    for name, seconds in zip(rows, medians, strict=True):
        yield f"| {name} | {seconds:.2f} | {seconds / medians[0]:.2f} |"


def _latency(requests: Mapping[str, tuple[Client, Json]]) -> Iterator[str]:
    """A member's request goes through both of the guard's webhooks, and an administrator's through none."""

    def milliseconds(client: Client, job: Json) -> float:
        start = time.perf_counter()
        client.create(job, dry_run=True)
        return 1000 * (time.perf_counter() - start)

    yield from (
        "",
        "| A dry run of a plain Job, by | At once | Median (ms) | 99th percentile |",
        "|---|--:|--:|--:|",
    )
    for name, (client, job) in requests.items():
        for at_once in (1, 16):
            clients = [client.for_thread() for _ in range(at_once)] * (_REQUESTS // at_once)
            with ThreadPoolExecutor(at_once) as pool:
                times = list(pool.map(partial(milliseconds, job=job), clients))
            slow = quantiles(times, n=100, method="inclusive")[-1]
            yield f"| {name} | {at_once} | {median(times):.0f} | {slow:.0f} |"
    yield ""


def _first_line(rounds: int, folder: Path) -> Iterator[str]:
    with guarded(new_repo(folder / "repo"), folder) as site, site.bench.sandbox.network():
        ada = site.member(folder / "ada")
        job = bare_job("", NAMESPACE, SMALL, ["echo", "hello"]) | {"metadata": {"generateName": "plain-"}}
        job["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "Always"
        ada.write("job.json", json.dumps(job))
        run = partial(_until_output, ada, "team", f"--image={SMALL}")
        rows = {
            _KUBECTL: partial(_with_kubectl, ada),
            "`run`": run,
            "`run --code`": partial(run, f"--code={_CODE}"),
        }
        admitter = "Kueue" if site.bench.has_kueue else "a stand-in for Kueue"
        yield from _table(f"Until the first line of output, under {admitter}", rows, rounds)


def _with_kubectl(member: Member) -> float:
    """`kubectl logs` fails while a container is being created, so it is typed again at once."""
    command = [program("kubectl"), f"--namespace={NAMESPACE}"]
    options = {"cwd": member.folder, "env": member.variables, "stdout": subprocess.PIPE, "text": True}
    start = time.perf_counter()
    name = subprocess.run(
        [*command, "create", "-f", "job.json", "-o", "name"], check=True, **options
    ).stdout.strip()
    while time.perf_counter() - start < 60:
        with subprocess.Popen([*command, "logs", "-f", name], stderr=subprocess.DEVNULL, **options) as logs:
            line, seconds = logs.stdout.readline(), time.perf_counter() - start
        if line:
            subprocess.run([*command, "wait", "--for=condition=Complete", name], check=True, **options)
            return seconds
    raise BenchmarkError(f"{name} wrote nothing")


if __name__ == "__main__":
    main()
