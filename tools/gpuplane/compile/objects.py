"""Builds the header that every Kubernetes object has: `apiVersion`, `kind` and `metadata`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from gpuplane.model.labels import for_tenant
from gpuplane.model.platform import Tenant
from gpuplane.model.values import Json

Resource = tuple[str, str]
"""An API group, and the plural of a kind."""


def new_object(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **fields: Any,
) -> Json:
    """Returns an object with these top-level fields. Labels and annotations are copied, or left out if empty."""
    metadata: Json = {"name": name} if namespace is None else {"name": name, "namespace": namespace}
    metadata |= {
        key: dict(given) for key, given in (("labels", labels), ("annotations", annotations)) if given
    }
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def tenant_object(tenant: Tenant, env: str, api_version: str, kind: str, name: str, **fields: Any) -> Json:
    """Returns an object in a tenant's namespace, with the tenant's labels."""
    return new_object(api_version, kind, name, tenant.namespace(env), for_tenant(tenant, env), **fields)


def config_map(name: str, namespace: str, files: dict[str, Json]) -> Json:
    """Returns a ConfigMap that holds each of these files as YAML."""
    data = {key: yaml.safe_dump(content, sort_keys=False) for key, content in files.items()}
    return new_object("v1", "ConfigMap", name, namespace, data=data)


def _by_group(resources: Iterable[Resource]) -> dict[str, list[str]]:
    """Returns the plurals of each API group, all sorted."""
    groups: dict[str, list[str]] = {}
    for group, name in sorted(set(resources)):
        groups.setdefault(group, []).append(name)
    return groups


def admission_rules(operations: Sequence[str], resources: Iterable[Resource]) -> list[Json]:
    """Returns the rules by which an admission policy or a webhook matches these requests."""
    common = {"apiVersions": ["*"], "operations": list(operations), "scope": "Namespaced"}
    return [
        {"apiGroups": [group], "resources": names, **common} for group, names in _by_group(resources).items()
    ]


def rbac_rules(grants: Iterable[tuple[Iterable[Resource], Sequence[str]]]) -> list[Json]:
    """Returns the rules of a Role, from pairs of resources and their verbs."""
    return [
        {"apiGroups": [group], "resources": names, "verbs": verbs}
        for resources, verbs in grants
        for group, names in _by_group(resources).items()
    ]
