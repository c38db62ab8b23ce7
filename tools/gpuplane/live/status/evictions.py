"""Says how often Kueue has evicted a component's work, and why.

The reasons and their underlying causes are in Kueue's `apis/kueue/v1beta2/workload_types.go`.
"""

from collections import Counter
from collections.abc import Sequence

from gpuplane.live.status.results import Eviction
from gpuplane.model.values import Json, dig

_CAUSES = {
    "Preempted": "it was preempted",
    "PodsReadyTimeout": "its pods did not all start in time",
    "WaitForRecovery": "a pod that failed was not replaced in time",
    "NodeFailures": "one of its nodes failed",
    "AdmissionCheck": "the nodes that it was to get were not provided",
    "ClusterQueueStopped": "its queue was stopped",
    "LocalQueueStopped": "its queue was stopped",
    "Deactivated": "it was deactivated",
    "MaximumExecutionTimeExceeded": "it reached its time limit",
    "RequeuingLimitExceeded": "its pods did not start, and Kueue gave up",
}


def evictions_of(workloads: Sequence[Json]) -> list[Eviction]:
    """Returns the evictions that these Workloads record, the most frequent first."""
    counts = Counter[tuple[str, str]]()
    for workload in workloads:
        for entry in dig(workload, ("status", "schedulingStats", "evictions"), ()):
            reason = entry["reason"]
            message = _CAUSES.get(entry.get("underlyingCause")) or _CAUSES.get(reason, reason)
            counts[reason, message] += entry["count"]
    return [Eviction(reason, count, message) for (reason, message), count in counts.most_common()]
