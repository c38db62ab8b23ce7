"""Repeats what JobSet, LWS and Kubeflow's operators refuse in code, and what keeps them from making their pods.

An object that only a controller refuses is admitted by Kueue, and then holds its quota without running. A custom
resource may have no pulled schema, so its fields can have any type. The lengths of a JobSet's names are in `limits/`.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from gpuplane.model import rules
from gpuplane.model.findings import KeyPath, listing
from gpuplane.model.values import Json, dig, dotted
from gpuplane.model.violations import Violation, invalid_value, missing_field

_LABEL = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_RULE_NAME = re.compile(r"[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?")
_FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_STEP = ("template", "metadata", "labels", "trainer.kubeflow.org/trainjob-ancestor-step")
_STEP_CONTAINERS = {"trainer": "node"} | {name: name for name in ("dataset-initializer", "model-initializer")}
_RESTART_POLICIES = ("Never", "OnFailure")


def launcher_violations(body: Json) -> Iterator[Violation]:
    """Yields what the object's operator would refuse."""
    match body["apiVersion"].partition("/")[0], body["kind"]:
        case "jobset.x-k8s.io", "JobSet":
            yield from _job_set(body, ("spec",))
            yield from _indexed_jobs(body)
        case "trainer.kubeflow.org", "TrainingRuntime":
            yield from _job_set(body, ("spec", "template", "spec"))
            yield from _training_runtime(body)
            return
        case "trainer.kubeflow.org", "TrainJob":
            pass
        case "kubeflow.org", "PyTorchJob":
            yield from _pytorch_job(body)
        case "kubeflow.org", "MPIJob":
            yield from _mpi_job(body)
        case "leaderworkerset.x-k8s.io", "LeaderWorkerSet":
            yield from _leader_worker_set(body)
        case _:
            return
    yield from _label(body, ("metadata", "name"))


def _job_set(body: Json, spec: KeyPath) -> Iterator[Violation]:
    """Imitates `ValidateCreate` in JobSet's pkg/webhooks/jobset_webhook.go."""
    jobs: dict[str, KeyPath] = {}
    for job in _items(body, (*spec, "replicatedJobs")):
        if not (name := str(dig(body, (*job, "name"), ""))):
            yield missing_field((*job, "name"))
        elif name in jobs or not _LABEL.fullmatch(f"a-{name[:61]}"):
            yield invalid_value((*job, "name"), "a name of its own, in lower case", name)
        yield from _label(body, (*job, "groupName"))
        for need in _items(body, (*job, "dependsOn")):
            yield from _one_of(body, (*need, "name"), jobs, "a job that is listed before this one")
        yield from _restart_policy(body, (*job, "template", "spec"))
        jobs.setdefault(name, job)
    yield from _label(body, (*spec, "network", "subdomain"))
    failure_rules = list(_items(body, (*spec, "failurePolicy", "rules")))
    for policy in [(*spec, "successPolicy"), *failure_rules]:
        for target in _items(body, (*policy, "targetReplicatedJobs")):
            yield from _one_of(body, target, jobs)
    names = [dig(body, (*rule, "name")) for rule in failure_rules]
    for index, (rule, name) in enumerate(zip(failure_rules, names, strict=True)):
        if name and (name in names[:index] or not _RULE_NAME.fullmatch(str(name))):
            yield invalid_value((*rule, "name"), "a name of its own, of letters, digits and _", name)
        for reason in _items(body, (*rule, "onJobFailureReasons")):
            yield from _one_of(body, reason, _FAILURE_REASONS)
    yield from _coordinator(body, (*spec, "coordinator"), jobs)


def _restart_policy(body: Json, job: KeyPath) -> Iterator[Violation]:
    """Checks the Job that JobSet would make, whose pods it restarts OnFailure by default."""
    path = (*job, "template", "spec", "restartPolicy")
    if dig(body, (*job, "podFailurePolicy")) and dig(body, path) != "Never":
        yield _refused((*job, "podFailurePolicy"), "podFailurePolicy needs pods with restartPolicy: Never")
    else:
        yield from _one_of(body, path, _RESTART_POLICIES)


def _indexed_jobs(body: Json) -> Iterator[Violation]:
    for job in _items(body, ("spec", "replicatedJobs")):
        path = (*job, "template", "spec")
        is_indexed = dig(body, (*path, "completionMode"), "Indexed") == "Indexed"
        if is_indexed and dig(body, (*path, "parallelism")) and dig(body, (*path, "completions")) is None:
            message = "JobSet makes its Jobs Indexed, so parallelism needs completions beside it"
            yield _refused((*path, "parallelism"), message)


def _coordinator(body: Json, path: KeyPath, jobs: dict[str, KeyPath]) -> Iterator[Violation]:
    if dig(body, path) is None:
        return
    if (job := jobs.get(str(name := dig(body, (*path, "replicatedJob"))))) is None:
        yield invalid_value((*path, "replicatedJob"), f"one of {listing(list(jobs))}", name)
        return
    spec = dig(body, (*job, "template", "spec"))
    indexed = dig(spec, ("completions",), 0) if dig(spec, ("completionMode",), "Indexed") == "Indexed" else 0
    for field, count in (("jobIndex", dig(body, (*job, "replicas"), 1)), ("podIndex", indexed)):
        index = dig(body, (*path, field), 0)
        if isinstance(index, int) and isinstance(count, int) and not 0 <= index < count:
            what = "replicas" if field == "jobIndex" else "indexed completions"
            yield _refused((*path, field), f"{field} is {index}, and {name} has {count} {what}")


def _training_runtime(body: Json) -> Iterator[Violation]:
    """Imitates `validateReplicatedJobs` in Kubeflow Trainer's pkg/webhooks/trainingruntime_webhook.go."""
    for job in _items(body, ("spec", "template", "spec", "replicatedJobs")):
        if container := _STEP_CONTAINERS.get(step := str(dig(body, (*job, *_STEP)))):
            if (replicas := dig(body, (*job, "replicas"), 1)) != 1:
                yield invalid_value((*job, "replicas"), f"1 in the step {step}", replicas)
            yield from _has_container(body, (*job, "template", "spec", "template"), container)


def _pytorch_job(body: Json) -> Iterator[Violation]:
    """Imitates the training operator's pkg/webhooks/pytorch/pytorchjob_webhook.go."""
    for role in _roles(body, ("spec", "pytorchReplicaSpecs")):
        if role[-1] not in ("Master", "Worker"):
            yield _refused(role, f"its pods must be listed under Worker, not {role[-1]}", on_key=True)
        yield from _at_least(body, (*role, "replicas"), 1)
        yield from _has_container(body, (*role, "template"), "pytorch")


def _mpi_job(body: Json) -> Iterator[Violation]:
    """Imitates the MPI operator's pkg/apis/kubeflow/validation/validation.go, after its defaults."""
    roles = ("spec", "mpiReplicaSpecs")
    if dig(body, (*roles, "Launcher")) is None:
        yield missing_field((*roles, "Launcher"))
    if (count := dig(body, (*roles, "Launcher", "replicas"), 1)) != 1:
        yield invalid_value((*roles, "Launcher", "replicas"), "1", count)
    if dig(body, (*roles, "Worker")) and dig(body, (*roles, "Worker", "replicas")) is None:
        yield missing_field((*roles, "Worker", "replicas"))
    yield from _at_least(body, (*roles, "Worker", "replicas"), 1)
    yield from _at_least(body, ("spec", "slotsPerWorker"), 0)
    for field in ("activeDeadlineSeconds", "backoffLimit"):
        yield from _at_least(body, ("spec", "runPolicy", field), 0)
    yield from _one_of(body, ("spec", "runPolicy", "cleanPodPolicy"), ("All", "None", "Running"))
    yield from _one_of(body, ("spec", "mpiImplementation"), ("Intel", "MPICH", "OpenMPI"))
    for role in _roles(body, roles):
        yield from _one_of(body, (*role, "restartPolicy"), _RESTART_POLICIES)
        yield from _mpi_mounts(body, role)


def _mpi_mounts(body: Json, role: KeyPath) -> Iterator[Violation]:
    """Finds what is in the way of the read-only volumes that the operator adds to a pod's first container.

    See `setupSSHOnPod` and `newLauncherPodTemplate` in its pkg/controller/mpi_job_controller.go.
    """
    added = {"ssh-auth": str(dig(body, ("spec", "sshAuthMountPath"), "/root/.ssh")).rstrip("/")}
    added |= {"mpi-job-config": "/etc/mpi"} if role[-1] == "Launcher" else {}
    pod = (*role, "template", "spec")
    for volume in _items(body, (*pod, "volumes")):
        if (name := str(dig(body, (*volume, "name")))) in added:
            message = f"the MPI operator adds a volume called {name} itself"
            yield _refused((*volume, "name"), message, "give this one another name")
    for mount in _items(body, (*pod, "containers", 0, "volumeMounts")):
        for folder in added.values():
            if f"{dig(body, (*mount, 'mountPath'))}/".startswith(f"{folder}/"):
                message = f"the MPI operator mounts its own files at {folder}"
                yield _refused((*mount, "mountPath"), message, "choose a path outside it")


def _leader_worker_set(body: Json) -> Iterator[Violation]:
    """Imitates `generalValidate` in LWS's pkg/webhooks/leaderworkerset_webhook.go."""
    group, rolling = (
        ("spec", "leaderWorkerTemplate"),
        ("spec", "rolloutStrategy", "rollingUpdateConfiguration"),
    )
    yield from _at_least(body, (*group, "size"), 1)
    for field in ("maxUnavailable", "maxSurge", "partition"):
        yield from _at_least(body, (*rolling, field), 0)
    steps = (dig(body, (*rolling, "maxUnavailable"), 1), dig(body, (*rolling, "maxSurge"), 0))
    if all(step in (0, "0%") for step in steps) and dig(body, ("spec", "replicas")) != 0:
        yield _refused((*rolling, "maxUnavailable"), "maxUnavailable and maxSurge cannot both be 0")
    path = (*group, "subGroupPolicy", "subGroupSize")
    size, part = dig(body, (*group, "size"), 1), dig(body, path)
    if isinstance(size, int) and isinstance(part, int):
        without_leader = dig(body, (*group, "subGroupPolicy", "subGroupPolicyType")) == "LeaderExcluded"
        counts = [size - 1] if without_leader else [size - 1, size]
        if not 1 <= part <= size or all(count % part for count in counts):
            yield invalid_value(path, f"a divisor of {' or '.join(map(str, counts))}", part)


def _items(body: Json, path: KeyPath) -> Iterator[KeyPath]:
    """Yields the path of each item of a list."""
    items = dig(body, path)
    return ((*path, index) for index in range(len(items) if isinstance(items, list) else 0))


def _roles(body: Json, path: KeyPath) -> Iterator[KeyPath]:
    roles = dig(body, path)
    return ((*path, role) for role in (roles if isinstance(roles, dict) else ()))


def _refused(path: KeyPath, message: str, help: str = "", *, on_key: bool = False) -> Violation:
    return Violation(rules.INVALID_VALUE, path, message, help, on_key)


def _label(body: Json, path: KeyPath) -> Iterator[Violation]:
    """Checks a name from which a Service's is made. Its length is checked elsewhere, if it is the object's own."""
    value = dig(body, path)
    if value and not _LABEL.fullmatch(str(value)[:63].rstrip("-") if path[0] == "metadata" else str(value)):
        yield invalid_value(
            path, "up to 63 lower-case letters, digits and hyphens, with a letter first", value
        )


def _one_of(body: Json, path: KeyPath, allowed: Collection[str], words: str = "") -> Iterator[Violation]:
    value: Any = dig(body, path)
    if value is not None and str(value) not in allowed:
        yield invalid_value(path, words or f"one of {listing(list(allowed))}", value)


def _at_least(body: Json, path: KeyPath, least: int) -> Iterator[Violation]:
    if isinstance(value := dig(body, path), int) and value < least:
        yield invalid_value(path, f"at least {least}", value)


def _has_container(body: Json, template: KeyPath, name: str) -> Iterator[Violation]:
    path = (*template, "spec", "containers")
    if all(dig(body, (*container, "name")) != name for container in _items(body, path)):
        yield _refused((*path, 0, "name"), f"{dotted(path)} must have one called {name}")
