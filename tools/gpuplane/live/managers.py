"""Who wrote a field of a live object, as the API server records it in `managedFields`.

What a mutating webhook adds has no manager, and neither have the defaults of an object that was applied
on the server.
"""

import re
from typing import Any

import orjson

from gpuplane.model.findings import KeyPath
from gpuplane.model.values import Json, dig

OURS = "gpuplane"
KUEUE = "kueue"
SYNCERS = frozenset((OURS, "argocd-controller"))
UNKNOWN = "unknown"
"""Stands for the writer of every field, once someone has cleared the record."""

# A manager is named after its program, and `manager` is the name that Kubebuilder gives an operator's.
_CONTROLLER = re.compile(
    r"kueue|kube-.*|k3s|keda.*|manager|jobset|lws|openshift.*|cluster-policy-controller|external-secrets|.*-operator"
)


def is_controller(manager: str) -> bool:
    return bool(_CONTROLLER.fullmatch(manager))


def managers_of(live: Json, path: KeyPath = ()) -> list[str]:
    """Those of the field or of something in it; else those of an indivisible value that holds it."""
    entries = live["metadata"].get("managedFields")
    if not entries:
        return [UNKNOWN]
    exact, enclosing = set(), set()
    for entry in entries:
        node, value = entry.get("fieldsV1"), live
        for step in path:
            if not node:
                break
            value = dig(value, (step,))
            node = node.get(f"f:{step}") if isinstance(step, str) else _entry(node, value)
        else:
            if node is not None:
                exact.add(entry.get("manager", UNKNOWN))
            continue
        if node is not None:
            enclosing.add(entry.get("manager", UNKNOWN))
    return sorted(exact or enclosing)


def _entry(node: Json, item: Any) -> Json | None:
    """The record names a list's entries by their keys, or by their whole value."""
    for name, child in node.items():
        if name.startswith(("k:", "v:")):
            named = orjson.loads(name[2:])
            if named == item or (name[0] == "k" and all(dig(item, (k,), v) == v for k, v in named.items())):
                found: Json = child
                return found
    return None
