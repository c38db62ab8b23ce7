"""Reads what a Workload requests and has reserved, and for how long it has been admitted."""

from datetime import datetime

from gpuplane.live.objects import changed_at, true_condition
from gpuplane.model.objects import condition
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import Resources, parse, times, total
from gpuplane.model.values import Json, dig


def requested(workload: Json) -> Resources:
    """Returns the resources that all of a Workload's pods request together."""
    return total(_by_pod_set(workload).values())


def has_quota(workload: Json) -> bool:
    """Returns whether a Workload has quota reserved, and has not finished."""
    return bool(true_condition(workload, "QuotaReserved")) and not true_condition(workload, "Finished")


def reserved(workload: Json) -> Resources:
    """Returns the quota that a Workload has reserved now, minus what its finished pods have given back."""
    if not has_quota(workload):
        return {}
    done = {pods["name"]: pods["count"] for pods in dig(workload, ("status", "reclaimablePods"), ())}
    counts = {pods["name"]: pods.get("count", 1) for pods in workload["spec"]["podSets"]}
    return total(
        {
            resource: amount * max(0, count - done.get(name, 0)) // count
            for resource, amount in amounts.items()
        }
        for name, amounts in _by_pod_set(workload).items()
        if (count := counts.get(name))
    )


def is_waiting(workload: Json) -> bool:
    """Returns whether a Workload is active, unfinished and without quota."""
    is_active = workload["spec"].get("active") is not False
    return is_active and not true_condition(workload, "QuotaReserved", "Finished")


def is_out_of_time(workload: Json) -> bool:
    """Returns whether Kueue evicted a Workload for reaching its time limit."""
    return "MaximumExecutionTimeExceeded" in condition(workload, "Evicted").get("reason", "")


def is_given_up(workload: Json) -> bool:
    """Returns whether Kueue deactivated a Workload because its pods did not start in any of its tries."""
    return "RequeuingLimitExceeded" in condition(workload, "Evicted").get("reason", "")


def did_not_start(workload: Json) -> bool:
    """Returns whether a Workload is evicted because its pods did not become ready."""
    return true_condition(workload, "Evicted").get("reason") == "PodsReadyTimeout" or is_given_up(workload)


def admitted_seconds(workload: Json, until: datetime) -> float:
    """Returns how long a Workload has been admitted, over all its admissions."""
    seconds: float = dig(workload, ("status", "accumulatedPastExecutionTimeSeconds"), 0)
    if start := changed_at(true_condition(workload, "Admitted")):
        end = changed_at(true_condition(workload, "Finished")) or until
        seconds += max(0, (end - start).total_seconds())
    # Kueue forgets the earlier admissions when the limit is reached.
    limit = workload["spec"].get("maximumExecutionTimeSeconds", 0) if is_out_of_time(workload) else 0
    return max(seconds, float(limit))


def preemptions(workload: Json) -> int:
    """Returns how often a Workload has been preempted."""
    evictions = dig(workload, ("status", "schedulingStats", "evictions"), ())
    return sum(eviction["count"] for eviction in evictions if eviction["reason"] == "Preempted")


def _by_pod_set(workload: Json) -> dict[str, Resources]:
    """Returns the requests of each pod set, as Kueue's `pkg/workload/workload.go` counts them.

    Kueue's own count is used where it has made one, because that includes claimed devices.
    """
    for path, field in (
        (("admission", "podSetAssignments"), "resourceUsage"),
        (("resourceRequests",), "resources"),
    ):
        if entries := dig(workload, ("status", *path)):
            return {
                entry["name"]: {name: parse(amount) for name, amount in entry.get(field, {}).items()}
                for entry in entries
            }
    return {
        pods["name"]: times(pod_requests(pods["template"]["spec"]), pods.get("count", 1))
        for pods in workload["spec"]["podSets"]
    }
