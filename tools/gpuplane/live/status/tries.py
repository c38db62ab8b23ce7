"""Counts the tries that a run has used, as the controller of its kind counts them."""

from collections.abc import Sequence

from gpuplane.live.objects import true_condition
from gpuplane.live.status.failures import earlier_failures
from gpuplane.live.status.pods import phase_of
from gpuplane.live.status.results import Tries
from gpuplane.model.values import Json, dig

_ANY_CRASH = {"operator": "NotIn", "values": [0]}


def tries_of(run: Json, pods: Sequence[Json]) -> Tries | None:
    """Returns a run's tries, or None for a kind that does not count them for the whole run."""
    spec, status = run["spec"], run.get("status", {})
    if run["kind"] == "JobSet":
        # See `failurePolicyRecreateAll` in JobSet's pkg/controllers/failure_policy.go.
        is_spent = true_condition(run, "Failed").get("reason") == "ReachedMaxRestarts"
        failed = status.get("restartsCountTowardsMax", 0) + is_spent
        retries = dig(spec, ("failurePolicy", "maxRestarts"), 0)
    elif run["kind"] == "MPIJob":
        # The limit is that of the launcher's Job. See `updateMPIJobStatus` in the operator's mpi_job_controller.go.
        failed = dig(status, ("replicaStatuses", "Launcher", "failed"), 0)
        retries = dig(spec, ("runPolicy", "backoffLimit"))
    elif most_restarts(spec):
        failed, retries = int(bool(status.get("failedIndexes"))), 0
    elif "backoffLimitPerIndex" in spec:
        failed, retries = _most_of_any_index(run, pods), spec["backoffLimitPerIndex"]
    elif dig(spec, ("template", "spec", "restartPolicy")) == "OnFailure":
        return None
    else:
        # A RayJob has these fields of a Job too. See KubeRay's controllers/ray/rayjob_controller.go.
        failed = status.get("failed", 0) + len(dig(status, ("uncountedTerminatedPods", "failed"), ()))
        retries = spec.get("backoffLimit")
    return None if retries is None else Tries(min(failed, retries + 1), retries + 1)


def most_restarts(spec: Json) -> int | None:
    """Returns the limit of a Job that ends at its first crash, and so counts only its other endings."""
    rules = dig(spec, ("podFailurePolicy", "rules"), ())
    if any(rule["action"] == "FailIndex" and rule.get("onExitCodes") == _ANY_CRASH for rule in rules):
        return int(spec["backoffLimitPerIndex"])
    return None


def _most_of_any_index(job: Json, pods: Sequence[Json]) -> int:
    if dig(job, ("status", "failedIndexes")):
        return int(job["spec"]["backoffLimitPerIndex"]) + 1
    rules = dig(job, ("spec", "podFailurePolicy", "rules"), ())
    free = [
        wanted["type"] for r in rules if r["action"] == "Ignore" for wanted in r.get("onPodConditions", ())
    ]
    counts = (
        earlier_failures(pod) + (phase_of(pod) == "Failed" and not true_condition(pod, *free)) for pod in pods
    )
    return max(counts, default=0)
