"""Finds who wrote a field of a live object, as the API server records it in `managedFields`.

What a mutating webhook adds has no manager, and neither have the defaults of an object that was applied
on the server. The format is that of `sigs.k8s.io/structured-merge-diff/v6/fieldpath/serialize-pe.go`.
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

# A manager is named after its program, and Kubebuilder names an operator's program `manager`.
_CONTROLLER = re.compile(
    r"kueue|kube-.*|k3s|keda.*|manager|jobset|lws|openshift.*|cluster-policy-controller|external-secrets|.*-operator"
    r"|cert-manager.*|cainjector"
)


def is_controller(manager: str) -> bool:
    """Returns whether a field manager's name is that of a known controller or operator."""
    return bool(_CONTROLLER.fullmatch(manager))


def managers_of(live: Json, path: KeyPath = ()) -> list[str]:
    """Returns the managers that wrote a field or something inside it.

    If there are none, returns those that wrote an atomic value around it.
    """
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
    """Returns the record's node for one item of a list. The record names items by their keys, or by their value."""
    for name, child in node.items():
        if name.startswith(("k:", "v:")):
            named = orjson.loads(name[2:])
            if named == item or (name[0] == "k" and all(dig(item, (k,), v) == v for k, v in named.items())):
                found: Json = child
                return found
    return None
