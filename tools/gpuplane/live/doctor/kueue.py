"""Compares Kueue's live settings with the rendered ones.

The defaults that are assumed here are in Kueue's `apis/config/v1beta2/defaults.go`.
"""

import re
from collections.abc import Iterator

from gpuplane.live.doctor.installation import CONFIG_MAP
from gpuplane.live.doctor.subject import Results, Subject
from gpuplane.model import rules
from gpuplane.model.findings import Finding, KeyPath, listing
from gpuplane.model.rules import Severity
from gpuplane.model.values import Json, dig

_WAITS_BY_DEFAULT = (0, 19)
"""The first version of Kueue that waits for pods to be ready by default."""
_DEFAULT_TIMEOUT = "30m"
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def settings(subject: Subject) -> Results:
    """Compares Kueue's live configuration with the rendered one."""
    cluster, kueue, place = subject.cluster, subject.kueue, subject.at("kueue")
    if kueue.text is None:
        message = f"{cluster.name} has no Kueue settings in the ConfigMap {kueue.namespace}/{CONFIG_MAP}"
        help = "install Kueue there, or give its namespace as kueue.namespace"
        yield Finding(rules.KUEUE_SETTINGS, message, place.at("namespace"), help)
        return
    help = _help(subject)
    if (live := kueue.settings) is None:
        yield Finding(
            rules.KUEUE_SETTINGS, f"{kueue.namespace}/{CONFIG_MAP} holds no valid settings", place, help
        )
        return
    for message, path in _differences(subject, subject.kueue_settings, live):
        yield Finding(rules.KUEUE_SETTINGS, message, subject.at(*path), help)
    # Without this field, no timeouts are rendered for Red Hat's operator, whose older versions cannot take them.
    is_rendered = not kueue.is_red_hats or "podsReadyTimeout" in (cluster.kueue or {})
    help = (
        help
        if is_rendered
        else f"with Red Hat's operator 1.5 or newer, declare kueue.podsReadyTimeout and {help}"
    )
    if problem := _pods_ready_problem(subject, live):
        severity: Severity = "error" if is_rendered else "warning"
        yield Finding(rules.KUEUE_SETTINGS, problem, place.at("podsReadyTimeout"), help, severity)
    else:
        for message in _eviction_problems(subject.kueue_settings, live):
            yield Finding(rules.KUEUE_SETTINGS, message, place, help, "warning")


def _help(subject: Subject) -> str:
    file = f"the rendered clusters/{subject.cluster.name}/admin/kueue.yaml"
    first = "declare kueue: {}, " if subject.cluster.kueue is None else ""
    if subject.kueue.is_red_hats:
        return f"{first}apply {file}. Red Hat's operator writes the ConfigMap from its Kueue object, and undoes edits"
    return f"{first}apply {file} and restart Kueue" + ("" if first else ", or change the declaration")


def _differences(subject: Subject, wanted: Json, live: Json) -> Iterator[tuple[str, KeyPath]]:
    """Yields a message for each setting that differs, with the field of the Cluster that it concerns."""
    frameworks = set(dig(live, ("integrations", "frameworks")) or ["batch/job"])
    # Kueue switches on the pod integration for the kinds that need it.
    frameworks |= {"pod"} if "deployment" in frameworks else set()
    if lacking := sorted(set(wanted["integrations"]["frameworks"]) - frameworks):
        yield f"Kueue lacks the integrations {listing(lacking)}, so their work is never queued", ("kueue",)
    is_on = live.get("fairSharing") is not None and dig(live, ("fairSharing", "enable"), True)
    if is_on != ("fairSharing" in wanted):
        yield f"fair sharing is {'on' if is_on else 'off'} in Kueue", ("kueue", "fairSharing")
    if lacking := sorted(_mappings(wanted) - _mappings(live)):
        yield f"Kueue does not count {listing(lacking)}", ("kueue",)
    prefixes = tuple(dig(live, ("resources", "excludeResourcePrefixes"), ()))
    resources = {name for hardware in subject.offered for name in hardware.node}
    if ignored := sorted(name for name in resources if name.startswith(prefixes)):
        yield f"Kueue leaves {listing(ignored)} out of every quota", ("kueue",)
    if dig(live, ("objectRetentionPolicies", "workloads", "afterDeactivatedByKueue")) is not None:
        yield (
            "Kueue deletes the runs that it gives up on (afterDeactivatedByKueue), so they start again",
            ("kueue",),
        )


def _pods_ready_problem(subject: Subject, live: Json) -> str | None:
    """Returns what is wrong with the time that admitted pods have to become ready, if anything is."""
    waiting, version = live.get("waitForPodsReady"), subject.kueue.version
    if (
        subject.kueue.gate("DisableWaitForPodsReady")
        or dig(waiting, ("enable",)) is False
        or (waiting is None and version and version < _WAITS_BY_DEFAULT)
    ):
        return "Kueue does not wait for pods to be ready, so a partly started run keeps its GPUs for ever"
    timeout = str(dig(waiting, ("timeout",), _DEFAULT_TIMEOUT))
    if _seconds(timeout) != _seconds(wanted := subject.cluster.pods_ready_timeout):
        return f"Kueue waits {timeout} for pods to be ready, not {wanted}"
    return None


def _eviction_problems(wanted: Json, live: Json) -> Iterator[str]:
    """Yields the ways in which Kueue would evict work sooner, or try it for longer, than the rendered settings say."""
    own, theirs = wanted["waitForPodsReady"], live.get("waitForPodsReady")
    recovery = str(dig(theirs, ("recoveryTimeout",), dig(theirs, ("timeout",), _DEFAULT_TIMEOUT)))
    # A recoveryTimeout of 0 is no limit.
    if 0 < _seconds(recovery) < _seconds(own.get("recoveryTimeout", "")):
        yield (
            f"Kueue gives a run {recovery} to replace a pod, not {own['recoveryTimeout']}, "
            "so it can evict a healthy one"
        )
    tries = ("requeuingStrategy", "backoffLimitCount")
    if dig(own, tries) is not None and dig(theirs, tries) is None:
        yield "Kueue has no backoffLimitCount, so work whose pods can never start takes its GPUs again for ever"


def _mappings(configuration: Json) -> set[str]:
    return {
        f"{name} as {dig(mapping, ('name',))}"
        for mapping in dig(configuration, ("resources", "deviceClassMappings"), ())
        for name in dig(mapping, ("deviceClassNames",), ())
    }


def _seconds(duration: str) -> float:
    return sum(
        float(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", duration)
    )
