"""Describes the data that policies may read, so that their references to it can be checked."""

from typing import TypeAlias

Shape: TypeAlias = "dict[str, Shape] | None"
"""Known keys and what is below each. "*" stands for any key or index, and None for anything at all."""


def _keys(*names: str) -> dict[str, Shape]:
    return dict.fromkeys(names)


CONTEXT: dict[str, Shape] = {
    **_keys("registries", "priorities", "defaultPriority", "namespaces", "egress", "dns", "published"),
    "environment": _keys("name", "requireDigests"),
    **_keys("addons", "conftestRules", "maxGracePeriod"),
    "guard": _keys("namespace", "role"),
    "clusterQueues": None,
    "argocd": _keys("namespace"),
    "kinds": {
        "*": {
            "*": _keys(
                "resource", "pods", "suspend", "queued", "ttl", "submit", "required", "forbidden", "podsFrom"
            )
        }
    },
    "types": {"*": _keys("lifecycle", "batch", "priority", "grant", "permits")},
    "traits": {"*": _keys("grant", "permits")},
    "hardware": {
        "*": {
            **_keys("resource", "tolerations", "nodeLabels", "nodeAffinity", "storageLabels", "packed"),
            **_keys("runtimeClass", "overhead", "deviceClass", "requiresTraits", "settings"),
            **_keys("podAnnotations", "networkDevices"),
        }
    },
    "tenants": {
        "*": {
            **_keys(
                "namespace", "queue", "clusterQueue", "costCenter", "groups", "podSecurity", "openNetwork"
            ),
            **_keys("traits", "types", "priorities", "egress", "hardware", "submit", "submitters"),
        }
    },
    "waivers": {"*": _keys("rule", "tenant", "component", "expires")},
}

DATA: dict[str, Shape] = {"gpuplane": CONTEXT, "conftest": {"file": _keys("name", "dir")}}
