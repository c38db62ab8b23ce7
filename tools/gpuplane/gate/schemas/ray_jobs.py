"""Finds what KubeRay or Kueue would refuse in a RayJob that the API server's schema accepts.

It follows `ValidateRayJobMetadata`, `ValidateRayJobSpec` and `ValidateRayClusterSpec` in KubeRay's
ray-operator/controllers/ray/utils/validation.go, and `ValidateCreate` in Kueue's pkg/controller/jobs/raycluster.
"""

import re
from collections.abc import Iterator

from gpuplane.model import rules
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import Json, dig
from gpuplane.model.violations import Violation, invalid_value

_NAME = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_CLUSTER = ("spec", "rayClusterSpec")
_HEAD = (*_CLUSTER, "headGroupSpec", "template", "spec", "containers", 0)
_LEAST = {"activeDeadlineSeconds": 1, "preRunningDeadlineSeconds": 1, "backoffLimit": 0}
_ADDED_CONTAINER = "wait-gcs-ready"


def ray_job_violations(body: Json) -> Iterator[Violation]:
    if body["kind"] != "RayJob":
        return
    if not _NAME.fullmatch(name := body["metadata"]["name"]):
        yield invalid_value(("metadata", "name"), "a letter, then letters, digits and hyphens", name)
    for field, least in _LEAST.items():
        if isinstance(value := dig(body, ("spec", field)), int) and value < least:
            yield invalid_value(("spec", field), f"at least {least}", value)
    yield from _head(body)
    for index, group in enumerate(dig(body, (*_CLUSTER, "workerGroupSpecs"), ())):
        yield from _workers(group, (*_CLUSTER, "workerGroupSpecs", index))


def _head(body: Json) -> Iterator[Violation]:
    for index, variable in enumerate(dig(body, (*_HEAD, "env"), ())):
        if problem := _variable_problem(variable, dig(body, (*_CLUSTER, "authOptions"), {})):
            yield Violation(rules.INVALID_VALUE, (*_HEAD, "env", index, "name"), *problem)
    # See `getServicePorts` in KubeRay's ray-operator/controllers/ray/common/service.go.
    names = [port.get("name") for port in dig(body, (*_HEAD, "ports"), ())]
    if names and "dashboard" not in names:
        message = "a head that declares ports must declare dashboard too, or KubeRay never submits the job"
        help = "add the ports dashboard: 8265 and gcs-server: 6379. A ray-job gets them when it is run again"
        yield Violation(rules.INVALID_VALUE, (*_HEAD, "ports"), message, help, on_key=True)


def _variable_problem(variable: Json, auth: Json) -> tuple[str, str] | None:
    """Returns a message and its help, if the head cannot have this variable."""
    name = variable["name"]
    if name in ("REDIS_USERNAME", "RAY_REDIS_ADDRESS"):
        return f"KubeRay keeps the variable {name} for Ray's own Redis", "give it another name"
    if name == "RAY_enable_autoscaler_v2" and variable.get("value") in ("1", "true"):
        return f"{name} needs Ray's autoscaler, and the number of workers is fixed", "leave it out"
    if name == "RAY_AUTH_TOKEN" and dig(auth, ("mode",)) == "token" and not dig(auth, ("secretName",)):
        return f"KubeRay makes this cluster's {name}, and could not reach it with another", "leave it out"
    return None


def _workers(group: Json, path: KeyPath) -> Iterator[Violation]:
    if group.get("groupName") == "head":
        yield Violation(
            rules.INVALID_VALUE, (*path, "groupName"), "Kueue keeps the group name head for the head"
        )
    # See `DefaultWorkerPodTemplate` in KubeRay's ray-operator/controllers/ray/common/pod.go.
    for field in ("initContainers", "containers"):
        for index, container in enumerate(dig(group, ("template", "spec", field), ())):
            if container["name"] == _ADDED_CONTAINER:
                place = (*path, "template", "spec", field, index, "name")
                message = f"KubeRay adds a container called {_ADDED_CONTAINER} to each worker"
                yield Violation(rules.INVALID_VALUE, place, message, "give yours another name")
