"""Refuses pods that are given longer to start than Kueue waits for them."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster
from gpuplane.model.rules import Severity
from gpuplane.model.values import Json, dig

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_FIELDS = ("startupTimeout", "probes", "sidecars")
"""The parameters by which an author asks for time to start."""


def check_startup(manifests: Sequence[Manifest], clusters: Mapping[str, Cluster]) -> Iterator[Finding]:
    """Compares the time that probes allow with Kueue's `waitForPodsReady`, after which it deletes the pods.

    Where that time is only a type's default, nobody has said that the pods need it, so this is a warning.
    """
    for manifest in manifests:
        pods = [pod_set.template["spec"] for item in manifest.workloads for pod_set in item.pod_sets]
        if not pods or not (cluster := clusters.get(manifest.cluster or "")):
            continue
        timeout = cluster.pods_ready_timeout
        last_try, allowed = max(map(_startup_time, pods))
        if (spare := int(timeout[:-1]) * _SECONDS[timeout[-1]] - last_try) > 0:
            yield from _check_with_boot(manifest, cluster, spare)
            continue
        message = (
            f"{manifest.component_name} may take {_duration(allowed)} to start, "
            f"and Kueue in {cluster.name} deletes pods that are not ready after {timeout}"
        )
        help = (
            f"allow it at most {timeout}, "
            f"or have the platform team raise kueue.podsReadyTimeout in {cluster.origin.file}"
        )
        component = manifest.component
        if component and component.raw_objects:
            place = manifest.find("startupProbe", "type", manifest.workloads[0].body)
            yield manifest.finding(rules.SLOW_START, message, place, help)
        else:
            is_asked = component and any(field in component.parameters for field in _FIELDS)
            severity: Severity = "error" if is_asked else "warning"
            yield manifest.finding(rules.SLOW_START, message, manifest.at(*_FIELDS), help, severity)


def _check_with_boot(manifest: Manifest, cluster: Cluster, spare: int) -> Iterator[Finding]:
    """Warns if the pods have too few seconds to spare for a new node. Their next try will find that node there."""
    hardware = manifest.workloads[0].hardware
    if (boot := cluster.boot_times.get(hardware, 0)) >= spare:
        message = (
            f"{manifest.component_name} may wait {_duration(boot)} for a new {hardware} node before it starts, "
            f"and Kueue in {cluster.name} deletes pods that are not ready after {cluster.pods_ready_timeout}"
        )
        help = f"allow it less time, or have the platform team raise kueue.podsReadyTimeout in {cluster.origin.file}"
        yield manifest.finding(rules.SLOW_START, message, manifest.at(*_FIELDS), help, "warning")


def _startup_time(pod: Json) -> tuple[int, int]:
    """Returns the seconds until the last try of a pod's probes, and until they give up.

    Sidecars start one after the other, and then the other containers start together.
    """
    phases = [*map(_probe_time, pod.get("initContainers") or ())]
    phases.append(max(map(_probe_time, pod.get("containers") or ()), default=(0, 0)))
    return sum(last_try for last_try, _ in phases), sum(allowed for _, allowed in phases)


def _probe_time(container: Json) -> tuple[int, int]:
    """The defaults are those of `SetDefaults_Probe` in Kubernetes' pkg/apis/core/v1/defaults.go."""
    ready = dig(container, ("readinessProbe", "initialDelaySeconds"), 0)
    if not (probe := container.get("startupProbe")):
        return ready, ready
    period = probe.get("periodSeconds") or 10
    allowed = (probe.get("initialDelaySeconds") or 0) + period * (probe.get("failureThreshold") or 3)
    return max(ready, allowed - period), max(ready, allowed)


def _duration(seconds: int) -> str:
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS.items() if seconds % size == 0)
