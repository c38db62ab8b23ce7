"""Checks Kueue's settings, whether an environment's queues admit work, and whether they count all its pods.

The defaults that are assumed here are in Kueue's `apis/config/v1beta2/defaults.go`.
"""

import re
from collections.abc import Iterator

import yaml

from gpuplane.cluster.client import ref
from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.live.objects import name_of
from gpuplane.live.uncounted import uncounted_pods
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, KeyPath, listing
from gpuplane.model.objects import KUEUE, condition, is_being_deleted
from gpuplane.model.values import Json, dig

_CONFIG_MAP, _FILE = "kueue-manager-config", "controller_manager_config.yaml"
_WAITS_BY_DEFAULT = (0, 19)
"""The first version of Kueue that waits for pods to be ready by default."""
_DEFAULT_TIMEOUT = "30m"
_DISABLED = "DisableWaitForPodsReady"
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def settings(subject: Subject) -> Results:
    """Compares Kueue's live configuration with the rendered one."""
    cluster = subject.cluster
    [rendered] = (body for body in subject.settings if name_of(body) == _CONFIG_MAP)
    namespace, place = rendered["metadata"]["namespace"], subject.at("kueue")
    found = subject.client.find(ref("v1", "ConfigMap", _CONFIG_MAP, namespace))
    if (text := dig(found, ("data", _FILE))) is None:
        message = f"{cluster.name} has no Kueue settings in the ConfigMap {namespace}/{_CONFIG_MAP}"
        help = "install Kueue there, or give its namespace as kueue.namespace"
        yield Finding(rules.KUEUE_SETTINGS, message, place.at("namespace"), help)
        return
    file = f"the rendered clusters/{cluster.name}/admin/kueue.yaml"
    help = f"apply {file} and restart Kueue, or change the declaration"
    help = help if cluster.kueue is not None else f"declare kueue: {{}}, apply {file} and restart Kueue"
    try:
        live = yaml.safe_load(text)
    except yaml.YAMLError:
        live = None
    if not isinstance(live, dict):
        yield Finding(rules.KUEUE_SETTINGS, f"{namespace}/{_CONFIG_MAP} holds no valid settings", place, help)
        return
    wanted = yaml.safe_load(rendered["data"][_FILE])
    for message, path in _differences(subject, wanted, live):
        yield Finding(rules.KUEUE_SETTINGS, message, subject.at(*path), help)
    controller = subject.client.find(ref("apps/v1", "Deployment", "kueue-controller-manager", namespace))
    if problem := _pods_ready_problem(
        cluster.kueue or {}, live, dig(controller, ("spec", "template", "spec"), {})
    ):
        yield Finding(rules.KUEUE_SETTINGS, problem, place.at("podsReadyTimeout"), help)


def queues(subject: Subject) -> Results:
    """Checks that the environment's queues are active, except those of a held tenant."""
    if not subject.serves(KUEUE, "ClusterQueue"):
        yield f"it does not serve {KUEUE}"
        return
    selector = ",".join(map("=".join, labels.for_environment(subject.env.name).items()))
    undecided, reported = [], set()
    for kind in ("ClusterQueue", "LocalQueue"):
        for queue in subject.objects(KUEUE, kind, labels=selector):
            active, project = condition(queue, "Active"), labels.of(queue, labels.PROJECT)
            tenant = subject.platform.tenants.get(project)
            if not active:
                undecided.append(queue)
            elif active["status"] != "True" and project not in reported:
                # A LocalQueue is inactive whenever its ClusterQueue is.
                reported.add(project)
                if tenant and tenant.held and active.get("reason") == "Stopped":
                    continue
                why = active.get("message") or active.get("reason")
                message = f"{kind} {name_of(queue)} admits nothing: {why}"
                place = tenant.origin.at("spec", "quota", subject.env.name) if tenant else subject.env.origin
                help = f"run gpuplane drift --env {subject.env.name}, to see what is missing or was stopped by hand"
                yield Finding(rules.INACTIVE_QUEUE, message, place, help)
    if undecided:
        yield f"Kueue has not said whether these are active, so it may not be running: {names(undecided)}"


def uncounted(subject: Subject) -> Results:
    """Finds the environment's pods that run on without quota. Those in their grace period will end by themselves."""
    if not subject.serves(KUEUE, "Workload"):
        yield f"it does not serve {KUEUE}"
        return
    own = labels.for_environment(subject.env.name).items()
    pods = [pod for pod in subject.pods if own <= labels_of(pod).items() and not is_being_deleted(pod)]
    by_namespace: dict[str, list[Json]] = {}
    for pod in uncounted_pods(pods, subject.objects(KUEUE, "Workload") if pods else ()):
        by_namespace.setdefault(pod["metadata"]["namespace"], []).append(pod)
    for namespace, found in by_namespace.items():
        tenant = subject.platform.tenants.get(labels.of(found[0], labels.PROJECT))
        place = tenant.origin.at("spec", "quota", subject.env.name) if tenant else subject.env.origin
        message = f"pods in {namespace} run, and no admitted Workload counts them: {names(found)}"
        command = f"kubectl delete pod -n {namespace} {' '.join(map(name_of, found))}"
        yield Finding(rules.UNCOUNTED_POD, message, place, f"Kueue takes their place as free. Run {command}")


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


def _pods_ready_problem(declared: Json, live: Json, pod: Json) -> str | None:
    """Returns what is wrong with the time that admitted pods have to become ready, if anything is."""
    controller = dig(pod, ("containers", 0), {})
    tag = re.search(r":v?(\d+)\.(\d+)", controller.get("image", "").rpartition("/")[2])
    is_old = tag and (int(tag[1]), int(tag[2])) < _WAITS_BY_DEFAULT
    waiting = live.get("waitForPodsReady")
    if (
        dig(live, ("featureGates", _DISABLED))
        or f"{_DISABLED}=true" in " ".join(controller.get("args", ()))
        or dig(waiting, ("enable",)) is False
        or (waiting is None and is_old)
    ):
        return "Kueue does not wait for pods to be ready, so a partly started run keeps its GPUs for ever"
    timeout = str(dig(waiting, ("timeout",), _DEFAULT_TIMEOUT))
    if _seconds(timeout) != _seconds(wanted := declared.get("podsReadyTimeout", _DEFAULT_TIMEOUT)):
        return f"Kueue waits {timeout} for pods to be ready, not {wanted}"
    return None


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
