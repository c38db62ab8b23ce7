"""Refuses objects that a cluster accepts, but that could never start, end or be evicted."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import containers
from gpuplane.model.values import Json, dig


def check_dead_ends(manifests: Sequence[Manifest]) -> Iterator[Finding]:
    """Finds disruption budgets that block every drain, runs without pods, and commands that cannot start."""
    for manifest in manifests:
        if not manifest.lifecycle:
            continue
        who = manifest.component_name if manifest.objects else ""
        for body in manifest.objects:
            if body["kind"] == "PodDisruptionBudget" and (field := _blocking_field(body, manifest)):
                message = (
                    f"the disruption budget of {who} allows no eviction, so its nodes could never be drained"
                )
                place = manifest.find(field, "type", body)
                yield manifest.finding(rules.BLOCKS_DRAIN, message, place, "set maxUnavailable: 1")
        for workload in manifest.workloads:
            if workload.kind.suspend and not any(pods.count for pods in workload.pod_sets):
                message = f"the {workload.kind.kind} of {who} has no pods, so it would never end"
                place = manifest.find("parallelism", "type", workload.body)
                yield manifest.finding(rules.CANNOT_START, message, place)
            pods = (pod_set.template["spec"] for pod_set in workload.pod_sets)
            for text in (text for pod in pods for text in _process_texts(pod) if "\0" in text):
                message = (
                    f"{who} has a NUL character in an argument or variable, which no process can be given"
                )
                place = manifest.find(text, "type", workload.body)
                yield manifest.finding(rules.CANNOT_START, message, place)


def _blocking_field(budget: Json, manifest: Manifest) -> str | None:
    """Returns the field by which a disruption budget allows no eviction, if there is one.

    Kubernetes rounds a percentage up. See `GetScaledValueFromIntOrPercent` in
    k8s.io/apimachinery/pkg/util/intstr/intstr.go.
    """
    if dig(budget, ("spec", "maxUnavailable")) in (0, "0%"):
        return "maxUnavailable"
    least = dig(budget, ("spec", "minAvailable"))
    pods = sum(item.min_replicas * pod_set.count for item in manifest.workloads for pod_set in item.pod_sets)
    if isinstance(least, str) and least.removesuffix("%").isdecimal():
        least = -(-int(least.removesuffix("%")) * pods // 100)
    return "minAvailable" if isinstance(least, int) and least and least >= pods else None


def _process_texts(pod: Json) -> Iterator[str]:
    """Yields the command, arguments and variable values of each container."""
    for container in containers(pod):
        values = (variable.get("value") for variable in container.get("env") or ())
        yield from filter(None, (*(container.get("command") or ()), *(container.get("args") or ()), *values))
