"""Refuses pods that could take longer to shut down than the Platform allows, which bounds the wait for a reclaim."""

import re
from collections.abc import Iterator, Sequence

from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Settings
from gpuplane.model.pods import containers
from gpuplane.model.quantities import duration, seconds
from gpuplane.model.values import Json, descend, dig

_FIELD = "terminationGracePeriodSeconds"
_KUBERNETES_DEFAULT = 30
_DURATION = re.compile(r"([0-9]+[dhms])+")


def check_grace_periods(manifests: Sequence[Manifest], settings: Settings) -> Iterator[Finding]:
    """Checks the longest grace period of each object that runs pods."""
    limit = settings.max_grace_period
    for manifest in manifests:
        for workload in manifest.workloads:
            periods = (period for pods in workload.pod_sets for period in _periods(pods.template["spec"]))
            if (longest := max(periods, default=0)) > limit:
                message = (
                    f"{manifest.component_name} may take {duration(longest)} to shut down, "
                    f"and the platform allows {duration(limit)}"
                )
                help = (
                    f"set a grace period of at most {duration(limit)}, "
                    f"or ask for a higher maxGracePeriod in {settings.origin.file}"
                )
                place = _place(manifest, workload.body, longest)
                yield manifest.finding(rules.GRACE_TOO_LONG, message, place, help)


def _periods(pod: Json) -> Iterator[int]:
    """Yields a pod's grace period, and those that its probes use instead when they end a container."""
    yield dig(pod, (_FIELD,), _KUBERNETES_DEFAULT)
    for container in containers(pod):
        yield from (dig(container, (probe, _FIELD), 0) for probe in ("livenessProbe", "startupProbe"))


def _place(manifest: Manifest, body: Json, period: int) -> Origin:
    """Returns where the author wrote a period: in seconds in a raw object, or as a parameter of a type or trait."""
    if (component := manifest.component) is None:
        return manifest.origin

    def is_period(key: object, value: object) -> bool:
        if isinstance(value, str) and _DURATION.fullmatch(value):
            value = seconds(value)
        return str(value) == str(period) and "grace" in str(key).lower()

    within = component.raw_path(body) or ()
    for path, value in descend(component.parameters):
        if path[: len(within)] == within and is_period(path[-1], value):
            return component.at(*path)
    for path, value in descend(component.traits):
        if is_period(path[-1], value):
            return component.at_trait(str(path[0]), *path[1:])
    return component.at()
