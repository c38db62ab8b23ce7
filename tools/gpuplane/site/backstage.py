"""Describes the platform as entities for Backstage's catalog."""

import re
from collections.abc import Iterator, Mapping

from gpuplane.model.values import Json, short_hash
from gpuplane.site.facts import Facts
from gpuplane.site.tenants import TenantView

_API_VERSION = "backstage.io/v1alpha1"
_LONGEST_NAME = 63


def entities(facts: Facts, tenants: Mapping[str, TenantView]) -> Iterator[Json]:
    """Yields a Group for each department and tenant, and a Component for each component.

    They have a namespace of their own, so that no Group collides with one from the company's directory.
    """
    platform, namespace = facts.platform, _name(f"gpuplane-{facts.settings.name}")

    def entity(kind: str, name: str, title: str, file: str, spec: Json, **more: object) -> Json:
        annotations = {"gpuplane.dev/source": file}
        metadata = {"name": _name(name), "namespace": namespace, "title": title, "annotations": annotations}
        return {"apiVersion": _API_VERSION, "kind": kind, "metadata": metadata | more, "spec": spec}

    def group(kind: str, department: str | None) -> Json:
        parent = {"parent": _name(f"department.{department}")} if department else {}
        return {"type": kind, "children": [], **parent}

    for name, department in sorted(platform.departments.items()):
        spec = group("business-unit", department.parent)
        yield entity("Group", f"department.{name}", name, department.origin.file, spec)
    last = platform.environments.keys() - {env.promotes_from for env in platform.environments.values()}
    for name, view in tenants.items():
        spec = group("team", view.tenant.department)
        description = f"A tenant of {facts.settings.name}, with cost center {view.tenant.cost_center}"
        yield entity("Group", name, name, view.tenant.origin.file, spec, description=description)
        for component, places in view.components.items():
            envs, final = [place.env for place in places], places[-1]
            lifecycle = "experimental" if last.isdisjoint(envs) else "production"
            spec = {"type": final.type, "lifecycle": lifecycle, "owner": f"group:{namespace}/{_name(name)}"}
            description = f"{final.type} of {name}, in {', '.join(envs)}"
            details = {"description": description, "tags": [_name(env) for env in envs]}
            yield entity("Component", f"{name}.{component}", component, final.origin.file, spec, **details)


def _name(text: str) -> str:
    """Returns a name that Backstage allows: at most 63 characters, and no two separators in a row.

    A name that had to change ends with a hash, so that it stays unique.
    """
    plain = re.sub("-+", "-", text)
    if plain == text and len(text) <= _LONGEST_NAME:
        return text
    digest = short_hash(text)
    return f"{plain[: _LONGEST_NAME - len(digest) - 1].rstrip('-.')}-{digest}"
