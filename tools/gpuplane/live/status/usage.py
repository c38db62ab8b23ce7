"""What a Workload asks for and holds, and for how long it has held it."""

from datetime import datetime

from gpuplane.live.status.conditions import changed, holding
from gpuplane.model.objects import condition
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import Resources, parse, times, total
from gpuplane.model.values import Json, dig


def requested(workload: Json) -> Resources:
    return total(_by_pod_set(workload).values())


def held(workload: Json) -> Resources:
    """Less what its finished pods have given back."""
    if not holding(workload, "QuotaReserved") or holding(workload, "Finished"):
        return {}
    done = {each["name"]: each["count"] for each in dig(workload, ("status", "reclaimablePods"), ())}
    counts = {each["name"]: each.get("count", 1) for each in workload["spec"]["podSets"]}
    return total(
        {
            resource: amount * max(0, count - done.get(name, 0)) // count
            for resource, amount in amounts.items()
        }
        for name, amounts in _by_pod_set(workload).items()
        if (count := counts.get(name))
    )


def is_waiting(workload: Json) -> bool:
    return workload["spec"].get("active") is not False and not holding(workload, "QuotaReserved", "Finished")


def is_out_of_time(workload: Json) -> bool:
    return "MaximumExecutionTimeExceeded" in condition(workload, "Evicted").get("reason", "")


def admitted_seconds(workload: Json, until: datetime) -> float:
    """Over all its admissions."""
    seconds: float = dig(workload, ("status", "accumulatedPastExecutionTimeSeconds"), 0)
    if start := changed(holding(workload, "Admitted")):
        seconds += max(0, ((changed(holding(workload, "Finished")) or until) - start).total_seconds())
    # Kueue forgets the earlier admissions when the limit is reached.
    limit = workload["spec"].get("maximumExecutionTimeSeconds", 0) if is_out_of_time(workload) else 0
    return max(seconds, float(limit))


def preemptions(workload: Json) -> int:
    evictions = dig(workload, ("status", "schedulingStats", "evictions"), ())
    return sum(each["count"] for each in evictions if each["reason"] == "Preempted")


def _by_pod_set(workload: Json) -> dict[str, Resources]:
    """Kueue's own count where it has made one, because that includes claimed devices."""
    for path, field in (
        (("admission", "podSetAssignments"), "resourceUsage"),
        (("resourceRequests",), "resources"),
    ):
        if entries := dig(workload, ("status", *path)):
            return {
                each["name"]: {name: parse(amount) for name, amount in each.get(field, {}).items()}
                for each in entries
            }
    return {
        each["name"]: times(pod_requests(each["template"]["spec"]), each.get("count", 1))
        for each in workload["spec"]["podSets"]
    }
