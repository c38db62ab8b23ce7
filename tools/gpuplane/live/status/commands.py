"""Builds commands for the user to copy: for a component's logs, and those that its type declares."""

import re
import shlex
from collections.abc import Mapping, Sequence

from gpuplane.live.objects import name_of
from gpuplane.live.status.pods import is_alive, phase_of
from gpuplane.live.status.results import Failure
from gpuplane.model import labels
from gpuplane.model.values import Json, dig

_PLACEHOLDER = re.compile(r"<(kubectl|pod|(?:arg|secret|key) [^\s<>]+)>")


def commands(
    kubectl: Sequence[str],
    pods: Sequence[Json],
    declared: Sequence[Mapping[str, str]],
    failure: Failure | None,
) -> dict[str, str]:
    """Returns each command by its label. `pods` must have the oldest first."""
    placed = [pod for pod in pods if dig(pod, ("spec", "nodeName"))]
    if not placed:
        return {}
    alive = sorted(filter(is_alive, placed), key=lambda pod: (phase_of(pod) != "Running", name_of(pod)))
    pod = (
        alive[0] if alive else max(reversed(placed), key=lambda placed_pod: phase_of(placed_pod) == "Failed")
    )
    follow = ["-f"] if alive else []
    found = {"logs": shlex.join([*kubectl, "logs", *follow, name_of(pod)])}
    if len(placed) > 1:
        selector = f"{labels.NAME}={labels.of(pod, labels.NAME)}"
        options = ["--prefix", "--tail=-1", *follow, *(f"--max-log-requests={len(placed)}" for _ in follow)]
        found["all logs"] = shlex.join([*kubectl, "logs", "-l", selector, *options])
    if failure and failure.log and failure.container:
        previous = ["--previous"] if failure.log == "previous" else []
        if previous or failure.pod != name_of(pod) or failure.role != "main":
            found["failed logs"] = shlex.join(
                [*kubectl, "logs", failure.pod, "-c", failure.container, *previous]
            )
    if phase_of(pod) == "Running":
        values = {name: shlex.quote(value) for name, value in _values(pod).items()}
        values["kubectl"] = shlex.join(kubectl)
        for entry in declared:
            if values.keys() >= set(_PLACEHOLDER.findall(entry["text"])):
                found.setdefault(
                    entry["label"], _PLACEHOLDER.sub(lambda match: values[match[1]], entry["text"])
                )
    return found


def _values(pod: Json) -> dict[str, str]:
    """Returns the values that a pod gives to the placeholders in declared commands."""
    main = pod["spec"]["containers"][0]
    values = {"pod": name_of(pod)}
    for argument in main.get("args", ()):
        flag, equals, value = argument.partition("=")
        values |= {f"arg {flag}": value} if equals else {}
    for variable in main.get("env", ()):
        if source := dig(variable, ("valueFrom", "secretKeyRef")):
            values |= {f"secret {variable['name']}": source["name"], f"key {variable['name']}": source["key"]}
    return values
