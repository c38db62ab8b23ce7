"""The limits that Argo CD, the API server and Kueue put on an object."""

import json
from collections.abc import Iterator

from gpuplane.gate.limits.excess import Excess, above
from gpuplane.model.findings import KeyPath
from gpuplane.model.pods import Workload
from gpuplane.model.values import Json, descend, dig

_API = "the API server"
_ANNOTATION_BYTES = 256 * 1024
"""`TotalAnnotationSizeLimitB` in k8s.io/apimachinery/pkg/api/validation/objectmeta.go."""
_ADDED_BYTES = 2048
"""Room for the annotation by which Argo CD tracks an object, in the object and in its copy."""
_POD_SETS = 18
"""See `WorkloadSpec` in Kueue's apis/kueue/v1beta2/workload_types.go."""
_LABEL = 63
_ESCAPED_BY_GO = "<>&\u2028\u2029"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def applied_size(body: Json) -> int:
    """Returns the bytes of an object's annotations, once a client-side apply has copied the object into them."""
    text = _encode(body)
    escapes = sum(text.count(char) * (6 - len(char.encode())) for char in _ESCAPED_BY_GO)
    own = "".join(f"{key}{value}" for key, value in dig(body, ("metadata", "annotations"), {}).items())
    return len(text.encode()) + escapes + len(own.encode())


def size_excess(body: Json, size: int) -> Iterator[Excess]:
    """Checks an object's `applied_size`. What passes is also far below the limits of a ConfigMap and of etcd."""
    if size > (most := _ANNOTATION_BYTES - _ADDED_BYTES):
        texts = ((len(value), path) for path, value in descend(body) if isinstance(value, str))
        _, longest = max(texts, key=lambda pair: pair[0])
        what = f"the {body['kind']} has {{}} bytes as Argo CD applies it"
        help = "put large data in the image or a volume"
        yield from above(longest, what, size, most, _API, help, "envVars", "args", "files")


def object_excesses(body: Json) -> Iterator[Excess]:
    """Checks the names of the Jobs and pods that an object makes, and the counts of its Jobs."""
    name, spec = body["metadata"]["name"], dig(body, ("spec",), {})
    if body["kind"] == "Job":
        yield from _job(spec, ("spec",), name)
    elif body["kind"] == "CronJob":
        # Each Job is named after the minute for which it was scheduled, which has eight digits.
        yield from _job(
            dig(spec, ("jobTemplate", "spec"), {}), ("spec", "jobTemplate", "spec"), f"{name}-{10**7}"
        )
    elif body["kind"] == "JobSet":
        yield from _job_set(spec, name)


def _number(spec: Json, field: str, default: int = 0) -> int:
    """Reads a count. In a custom resource without a pulled schema, it may have any type."""
    value = dig(spec, (field,))
    return value if isinstance(value, int) else default


def _job(spec: Json, path: KeyPath, name: str) -> Iterator[Excess]:
    """Imitates the limits of `validateJobSpec` in Kubernetes' pkg/apis/batch/validation/validation.go."""

    def count(field: str, most: int) -> Iterator[Excess]:
        return above((*path, field), f"{field} is {{}}", _number(spec, field), most, _API, "lower it")

    def entries(most: int, *steps: str | int) -> Iterator[Excess]:
        listed = dig(spec, steps)
        amount = len(listed) if isinstance(listed, list) else 0
        return above((*path, *steps), f"{steps[-1]} has {{}} entries", amount, most, _API, "remove some")

    yield from entries(20, "successPolicy", "rules")
    yield from entries(20, "podFailurePolicy", "rules")
    for index in range(20) if dig(spec, ("podFailurePolicy", "rules")) else ():
        if dig(spec, ("podFailurePolicy", "rules", index)) is None:
            break
        yield from entries(255, "podFailurePolicy", "rules", index, "onExitCodes", "values")
        yield from entries(20, "podFailurePolicy", "rules", index, "onPodConditions")
    if dig(spec, ("completionMode",)) != "Indexed":
        return
    completions = _number(spec, "completions", 1)
    is_huge = completions > 100_000 and spec.get("backoffLimitPerIndex") is not None
    yield from count("parallelism", 10_000 if is_huge else 100_000)
    yield from count("maxFailedIndexes", 10_000 if is_huge else completions)
    if is_huge and spec.get("maxFailedIndexes") is None:
        what = "completions is {} with backoffLimitPerIndex"
        yield from above((*path, "completions"), what, completions, 100_000, _API, "set maxFailedIndexes")
    host = f"{name}-{completions - 1}"
    what, help = f"the host name {host} has {{}} characters", "shorten its name"
    yield from above((*path, "completions"), what, len(host), _LABEL, _API, help)


def _job_set(spec: Json, name: str) -> Iterator[Excess]:
    """Imitates the check of names in JobSet's pkg/webhooks/jobset_webhook.go."""
    jobs = dig(spec, ("replicatedJobs",))
    for index, job in enumerate(jobs if isinstance(jobs, list) else ()):
        path, template = ("spec", "replicatedJobs", index), dig(job, ("template", "spec"), {})
        longest = f"{name}-{dig(job, ('name',))}-{_number(job, 'replicas', 1) - 1}"
        yield from _job(template, (*path, "template", "spec"), "")
        # The webhook makes a Job Indexed unless it says otherwise.
        if dig(template, ("completionMode",), "Indexed") == "Indexed" and _number(template, "completions"):
            longest += f"-{template['completions'] - 1}-xxxxx"
        what = f"the name {longest} has {{}} characters"
        yield from above((*path, "name"), what, len(longest), _LABEL, "JobSet", "shorten the names")


def workload_excesses(workload: Workload) -> Iterator[Excess]:
    """Checks the number of pod templates, each of which is a pod set in Kueue's Workload."""
    if len(pod_sets := workload.pod_sets) > _POD_SETS:
        what, help = f"the {workload.kind.kind} has {{}} pod templates", "join those that are alike"
        yield from above(pod_sets[_POD_SETS].path, what, len(pod_sets), _POD_SETS, "Kueue", help)
