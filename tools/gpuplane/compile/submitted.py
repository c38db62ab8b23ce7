"""Adapts a Component's objects to being submitted: they run now, pull their image, unpack their code and expire."""

from collections.abc import Sequence

from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Component
from gpuplane.model.pods import containers, pod_templates
from gpuplane.model.submitted import KEPT_SECONDS, Code
from gpuplane.model.values import Json, dig, ensure

_CODE = "/gpuplane/code"
_ARCHIVE = "/gpuplane/archive"
_UNBUFFERED = {"name": "PYTHONUNBUFFERED", "value": "1"}
_MOST_SOURCE_BYTES = 16 * 1024


def as_submitted(component: Component, objects: Sequence[Json], catalogue: Catalogue) -> list[Json]:
    """Returns a submitted run's objects, before they are stamped."""
    assert component.submission
    code, source = component.submission.code, component.submission.source
    adapted = [_one_run(body, catalogue) for body in objects]
    for body in adapted:
        kind = catalogue.kinds[body["apiVersion"], body["kind"]]
        if kind.ttl:
            ensure(body, *kind.ttl[:-1])[kind.ttl[-1]] = KEPT_SECONDS
        if kind.is_run:
            # From this a run can be repeated, and `status` reads a sweep's values.
            is_short = len(source.encode()) <= _MOST_SOURCE_BYTES
            ensure(body, "metadata", "annotations").update({labels.SOURCE: source} if is_short else {})
            ensure(body, "metadata", "labels").update({labels.CODE: code.name} if code else {})
        for template, _, _ in pod_templates(body, kind):
            if code:
                _add_code(template["spec"], code)
            for container in containers(template["spec"]):
                # A node would otherwise keep the image that a tag had before it was pushed again.
                if "@" not in container["image"]:
                    container.setdefault("imagePullPolicy", "Always")
                # Python would otherwise hold its output back, as that is no terminal.
                if all(variable["name"] != _UNBUFFERED["name"] for variable in container.get("env", ())):
                    container["env"] = [*container.get("env", ()), dict(_UNBUFFERED)]
    return adapted


def _one_run(body: Json, catalogue: Catalogue) -> Json:
    """Returns the run that a schedule would start. Any other object is returned as it is."""
    kind = catalogue.kinds[body["apiVersion"], body["kind"]]
    runs = (
        other for other in catalogue.kinds.values() if other.is_run and other.integration == kind.integration
    )
    if kind.queued and (run := next(runs, None)):
        return {"apiVersion": run.api_version, "kind": run.kind, **dig(body, kind.queued)}
    return body


def _add_code(pod: Json, code: Code) -> None:
    """Has a pod unpack the code first, with its own image, and start all its containers in that folder."""
    volumes, main = pod.setdefault("volumes", []), pod["containers"][0]
    archive: Json = {"name": "0-archive", "mountPath": _ARCHIVE, "readOnly": True}
    if code.claim is None:
        sources = [{"secret": {"name": name}} for name in code.secrets]
        volumes.append({"name": "0-archive", "projected": {"sources": sources}})
    else:
        # A pod that lists one claim twice never starts.
        same = (item for item in volumes if dig(item, ("persistentVolumeClaim", "claimName")) == code.claim)
        if (volume := next(same, None)) is None:
            volumes.append(
                volume := {"name": "0-archive", "persistentVolumeClaim": {"claimName": code.claim}}
            )
        archive["name"] = volume["name"]
    volumes.append({"name": "0-code", "emptyDir": {}})
    mount = {"name": "0-code", "mountPath": _CODE}
    for container in containers(pod):
        container["volumeMounts"] = [*container.get("volumeMounts", ()), dict(mount)]
        container.setdefault("workingDir", _CODE)
    size = {
        side: {name: amount for name, amount in amounts.items() if name in ("cpu", "memory")}
        for side, amounts in main.get("resources", {}).items()
    }
    files = code.path if code.claim else "*"
    unpacker = {
        "name": "unpack-code",
        "image": main["image"],
        "command": ["sh", "-c", f"cat {_ARCHIVE}/{files} | tar -xozf - -C {_CODE}"],
        "resources": size,
        "volumeMounts": [archive, mount],
    }
    pod["initContainers"] = [unpacker, *pod.get("initContainers", ())]
