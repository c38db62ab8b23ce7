"""Applies other people's ResourceQuotas to pods. Kueue does not see them, and admits work whose pods they refuse.

This imitates Kubernetes' pkg/quota/v1/evaluator/core/pods.go. What a quota has used so far is left out, as it changes.
"""

from collections.abc import Iterator, Sequence

from gpuplane.live.doctor.obstacles.amounts import amounts_at, lacking, pod_limits
from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings
from gpuplane.live.doctor.selectors import satisfies
from gpuplane.model import labels
from gpuplane.model.objects import title
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import UNIT, Resources, readable, times, total
from gpuplane.model.values import Json, descend, dig


def quota_obstacles(
    sample: Sample, pods: Sequence[Json], most: Resources, around: Surroundings
) -> Iterator[Obstacle]:
    """`pods` has the spec of each of the sample's pod sets, and `most` is all that Kueue can give its tenant."""
    workload = sample.workload
    for quota in (quota for quota in around.quotas if labels.of(quota, labels.MANAGED_BY) != "gpuplane"):
        sets = zip(pods, workload.pod_sets, strict=True)
        covered = [(pod, pod_set.count) for pod, pod_set in sets if _is_in_scope(pod, quota)]
        used = times(total(times(_usage(pod), count) for pod, count in covered), workload.min_replicas or 1)
        used[f"count/{workload.kind.resource}.{workload.kind.group}"] = UNIT
        cause = title(quota)
        for key, hard in amounts_at(quota, "spec", "hard").items() if covered else ():
            side, resource = _parts(key)
            help = f"remove {key} from it, or delete it. The queue already limits the tenant"
            allows = f"allows {readable(resource, hard)} of {key}"
            needs = used.get(key, 0 if "/" in key else used.get(f"requests.{key}", 0))
            if resource in ("cpu", "memory") and any(lacking(pod, resource, side) for pod, _ in covered):
                effect = f"counts {key}, and so refuses the pods of {sample.title}, which do not set that"
                yield Obstacle(cause, f"no {key}", effect, help, sample)
            elif needs > hard:
                effect = f"{allows}, and {sample.title} needs {readable(resource, needs)}"
                yield Obstacle(cause, key, effect, help, sample)
            elif needs and most.get(resource, 0) > hard:
                effect = (
                    f"{allows}, and Kueue admits up to {readable(resource, most[resource])}. "
                    "Work beyond the quota is admitted, and gets no pods"
                )
                yield Obstacle(cause, key, effect, help, blocks=False)


def _parts(key: str) -> tuple[str, str]:
    """Returns the side and the resource that a key of `hard` counts."""
    side, _, resource = key.partition(".")
    return (side, resource) if side in ("requests", "limits") else ("requests", key)


def _usage(pod: Json) -> Resources:
    requests = {f"requests.{name}": amount for name, amount in pod_requests(pod).items()}
    # A quota counts an extended resource only as `requests.NAME`.
    limits = {f"limits.{name}": amount for name, amount in pod_limits(pod).items() if "/" not in name}
    return requests | limits | {"pods": UNIT, "count/pods": UNIT}


def _is_in_scope(pod: Json, quota: Json) -> bool:
    crosses = any(path[-1] in ("namespaceSelector", "namespaces") for path, _ in descend(pod.get("affinity")))
    facts = {
        "Terminating" if "activeDeadlineSeconds" in pod else "NotTerminating": "",
        "NotBestEffort" if {"cpu", "memory"} & pod_requests(pod).keys() else "BestEffort": "",
        **({"CrossNamespacePodAffinity": ""} if crosses else {}),
        **({"PriorityClass": pod["priorityClassName"]} if pod.get("priorityClassName") else {}),
    }
    tests = dig(quota, ("spec", "scopeSelector", "matchExpressions"), ())
    return all(scope in facts for scope in dig(quota, ("spec", "scopes"), ())) and all(
        satisfies(facts, test | {"key": test.get("scopeName")}) for test in tests
    )
