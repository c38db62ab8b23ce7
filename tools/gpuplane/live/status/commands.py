"""Commands to copy: for a component's logs, and those that its type declares."""

import re
import shlex
from collections.abc import Mapping, Sequence

from gpuplane.live.status.pods import is_alive, phase_of
from gpuplane.model import labels
from gpuplane.model.values import Json, dig

_SLOT = re.compile(r"<(kubectl|pod|(?:arg|secret|key) [^\s<>]+)>")


def commands(
    kubectl: Sequence[str], pods: Sequence[Json], declared: Sequence[Mapping[str, str]]
) -> dict[str, str]:
    """`pods` has the oldest first."""
    placed = [pod for pod in pods if dig(pod, ("spec", "nodeName"))]
    if not placed:
        return {}
    alive = sorted(
        filter(is_alive, placed), key=lambda pod: (phase_of(pod) != "Running", pod["metadata"]["name"])
    )
    pod = alive[0] if alive else max(reversed(placed), key=lambda each: phase_of(each) == "Failed")
    follow = ["-f"] if alive else []
    found = {"logs": shlex.join([*kubectl, "logs", *follow, pod["metadata"]["name"]])}
    if len(placed) > 1:
        selector = f"{labels.NAME}={labels.of(pod, labels.NAME)}"
        options = ["--prefix", "--tail=-1", *follow, *(f"--max-log-requests={len(placed)}" for _ in follow)]
        found["all logs"] = shlex.join([*kubectl, "logs", "-l", selector, *options])
    if phase_of(pod) == "Running":
        values = {name: shlex.quote(value) for name, value in _values(pod).items()}
        values["kubectl"] = shlex.join(kubectl)
        for entry in declared:
            if values.keys() >= set(_SLOT.findall(entry["text"])):
                found.setdefault(entry["label"], _SLOT.sub(lambda slot: values[slot[1]], entry["text"]))
    return found


def _values(pod: Json) -> dict[str, str]:
    main = pod["spec"]["containers"][0]
    values = {"pod": pod["metadata"]["name"]}
    for argument in main.get("args", ()):
        flag, equals, value = argument.partition("=")
        values |= {f"arg {flag}": value} if equals else {}
    for variable in main.get("env", ()):
        if source := dig(variable, ("valueFrom", "secretKeyRef")):
            values |= {f"secret {variable['name']}": source["name"], f"key {variable['name']}": source["key"]}
    return values
