"""Repeats checks that the API server makes in code, beyond its schemas, and that authors or templates often fail.

The patterns for names follow `k8s.io/apimachinery/pkg/util/validation/validation.go`.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpuplane.gate.schemas.kserve import kserve_violations
from gpuplane.gate.schemas.ray_jobs import ray_job_violations
from gpuplane.gate.schemas.schedules import schedule_violations
from gpuplane.model import rules
from gpuplane.model.findings import KeyPath
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import containers
from gpuplane.model.quantities import UNIT, parse
from gpuplane.model.values import Json, descend, dig, dotted
from gpuplane.model.violations import Violation, invalid_value

_SUBDOMAIN = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_WORD = r"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_NAME = re.compile(_SUBDOMAIN)
_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_SERVICE_NAME = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_SUBDOMAIN}/)?{_WORD}")
_VALUE = re.compile(rf"({_WORD})?")
_FILE_NAME = re.compile(r"(?!\.$|\.\.)[-._A-Za-z0-9]{1,253}")
_RESTART_POLICIES = {
    **dict.fromkeys(("Job", "CronJob"), ("Never", "OnFailure")),
    **dict.fromkeys(("Deployment", "StatefulSet"), ("Always",)),
}


def api_violations(body: Json, manifest: Manifest) -> list[Violation]:
    """Returns what the API server would refuse in one of a component's objects.

    Tenancy objects are skipped, because they are made from fields that are already checked.
    """
    if not manifest.lifecycle:
        return []
    if manifest.component and manifest.component.raw_objects and (gaps := _empty_items(body)):
        return gaps
    try:
        return _violations(body, manifest)
    except TypeError:
        # A template or trait seldom renders an empty item, so its objects are searched only when one is in the way.
        if gaps := _empty_items(body):
            return gaps
        raise


def _empty_items(body: Json) -> list[Violation]:
    """Finds null in lists. The schemas allow it, but the API server reads an object that lacks required fields."""
    gaps = (path for path, value in descend(body) if value is None and isinstance(path[-1], int))
    return [_refused(path, f"{dotted(path)} is empty") for path in gaps]


def _violations(body: Json, manifest: Manifest) -> list[Violation]:
    found = [*_metadata(body), *_missing(body)]
    name = body["metadata"]["name"]
    if not (_SERVICE_NAME if body["kind"] == "Service" else _NAME).fullmatch(name):
        found.append(invalid_value(("metadata", "name"), "lower-case letters, digits and hyphens", name))
    for index, port in enumerate(dig(body, ("spec", "ports"), ()) if body["kind"] == "Service" else ()):
        if not 0 < port["port"] < 2**16:
            found.append(invalid_value(("spec", "ports", index, "port"), "from 1 to 65535", port["port"]))
    found += kserve_violations(body)
    found += schedule_violations(body)
    found += ray_job_violations(body)
    found += _config_map(body) if body["kind"] == "ConfigMap" else ()
    for workload in manifest.workloads:
        for pods in workload.pod_sets if workload.body is body else ():
            found += _selector(body, pods.template)
            in_template = [*_metadata(pods.template), *_pod(pods.template["spec"], body["kind"])]
            found += (replace(violation, path=(*pods.path, *violation.path)) for violation in in_template)
        if workload.body is body and not 0 <= workload.min_replicas <= workload.max_replicas:
            found.append(
                _refused((), f"replicas cannot range from {workload.min_replicas} to {workload.max_replicas}")
            )
    return found


def _refused(path: KeyPath, message: str, on_key: bool = False) -> Violation:
    return Violation(rules.INVALID_VALUE, path, message, on_key=on_key)


def _missing(body: Json) -> Iterator[Violation]:
    """Yields the missing fields that the server requires, although the schemas call them optional."""
    is_headless = dig(body, ("spec", "clusterIP")) == "None" or dig(body, ("spec", "externalName"))
    needed: dict[str, list[KeyPath]] = {
        "Service": [] if is_headless else [("spec", "ports")],
        "PersistentVolumeClaim": [("spec", "accessModes"), ("spec", "resources", "requests", "storage")],
    }
    for path in needed.get(body["kind"], ()):
        if not dig(body, path):
            yield _refused(path, f"{dotted(path)} is missing")


def _config_map(body: Json) -> Iterator[Violation]:
    if body["metadata"]["name"] == "kube-root-ca.crt":
        yield _refused(("metadata", "name"), "Kubernetes keeps a ConfigMap of that name in every namespace")
    for field in ("data", "binaryData"):
        for key in dig(body, (field,), ()):
            if not _FILE_NAME.fullmatch(key):
                yield _refused((field, key), f"{key} must have only letters, digits, -, _ and .", on_key=True)


def _metadata(body: Json) -> Iterator[Violation]:
    for field in ("labels", "annotations"):
        for key, value in dig(body, ("metadata", field), {}).items():
            if not _KEY.fullmatch(key):
                yield _refused(("metadata", field, key), f"{key} cannot be the key of {field}", on_key=True)
            elif field == "labels" and not (isinstance(value, str) and _VALUE.fullmatch(value)):
                yield invalid_value(("metadata", field, key), "up to 63 letters, digits, -, _ and .", value)


def _selector(body: Json, template: Json) -> Iterator[Violation]:
    wanted = dig(body, ("spec", "selector", "matchLabels"), {})
    if not (isinstance(wanted, dict) and wanted.items() <= template["metadata"]["labels"].items()):
        yield _refused(("spec", "selector"), "its selector does not match its pods' labels")


def _pod(pod: Json, kind: str) -> Iterator[Violation]:
    if (policy := pod.get("restartPolicy", "Always")) not in _RESTART_POLICIES.get(kind, (policy,)):
        yield invalid_value(("spec", "restartPolicy"), " or ".join(_RESTART_POLICIES[kind]), policy)
    if not pod.get("containers"):
        yield _refused(("spec",), "a pod needs a container")
    volumes = [volume["name"] for volume in pod.get("volumes") or ()]
    for what, names in (
        ("volume", volumes),
        ("container", [container["name"] for container in containers(pod)]),
    ):
        for name in sorted({name for name in names if names.count(name) > 1 or not _LABEL.fullmatch(name)}):
            yield _refused(("spec",), f"{name} cannot name a {what}: it is not a DNS label, or is used twice")
    for path, value in descend(pod.get("volumes") or []):
        if path[-1] in ("defaultMode", "mode") and type(value) is int and not 0 <= value <= 0o777:
            yield invalid_value(("spec", "volumes", *path), "from 0 to 511, which is 0777 in decimal", value)
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.get(field) or ()):
            yield from _container(container, volumes, ("spec", field, index))


def _container(container: Json, volumes: list[str], path: KeyPath) -> Iterator[Violation]:
    if not container.get("image"):
        yield _refused(path, f"container {container['name']} has no image")
    mounted = set()
    for index, mount in enumerate(container.get("volumeMounts") or ()):
        if mount["name"] not in volumes:
            yield _refused((*path, "volumeMounts", index, "name"), f"its pod has no volume {mount['name']}")
        if (folder := mount["mountPath"].rstrip("/")) in mounted:
            yield _refused((*path, "volumeMounts", index, "mountPath"), f"two things are mounted at {folder}")
        mounted.add(folder)
    names = [variable["name"] for variable in container.get("env") or ()]
    if len(set(names)) < len(names):
        index = next(index for index, name in enumerate(names) if name in names[:index])
        yield _refused((*path, "env", index, "name"), f"the variable {names[index]} is set twice")
    for index, port in enumerate(container.get("ports") or ()):
        if not 0 < port["containerPort"] < 2**16:
            yield invalid_value(
                (*path, "ports", index, "containerPort"), "from 1 to 65535", port["containerPort"]
            )
    limits = dig(container, ("resources", "limits"), {})
    for name, request in dig(container, ("resources", "requests"), {}).items():
        place = (*path, "resources", "requests", name)
        if "/" in name or name.startswith("hugepages-"):
            if limits.get(name) != request or parse(request) % UNIT:
                yield _refused(place, f"{name} needs a whole request with an equal limit")
        elif name in limits and parse(request) > parse(limits[name]):
            yield _refused(place, f"it requests {request} of {name}, above its limit of {limits[name]}")
