"""Builds the portal's search index."""

import json
from collections.abc import Iterator, Mapping

from gpuplane.site.facts import Facts
from gpuplane.site.tenants import TenantView


def search_index(facts: Facts, tenants: Mapping[str, TenantView]) -> bytes:
    """Returns the index as a script, because a page that is opened from a file may load nothing else."""
    entries = json.dumps(list(_entries(facts, tenants)), separators=(",", ":"))
    return f"window.gpuplaneIndex = {entries};\n".encode()


def _entries(facts: Facts, tenants: Mapping[str, TenantView]) -> Iterator[tuple[str, str, str, str]]:
    """Yields each entry's name, kind, address and other words. Of two equal matches, the earlier is shown first."""
    for env in facts.environments:
        words = _words(*(cluster.name for cluster in env.clusters))
        yield env.name, "environment", f"environments/{env.name}.html", words
    for name, cluster in facts.platform.clusters.items():
        for hardware in cluster.nodes:
            yield hardware, "hardware", f"index.html#{name}.{hardware}", name
    for kind, definitions in (("type", facts.catalogue.types), ("trait", facts.catalogue.traits)):
        for name, definition in definitions.items():
            yield name, kind, f"{kind}s/{name}.html", definition.description
    for name, view in tenants.items():
        tenant = view.tenant
        words = _words(tenant.department, tenant.cost_center, *tenant.owners, *tenant.groups)
        yield name, "tenant", f"tenants/{name}.html", words
    for name, rule in facts.rules.items():
        yield name, "rule", f"rules.html#rule.{name}", rule.title
    for waiver in facts.platform.waivers:
        yield waiver.name, "waiver", f"waivers.html#waiver.{waiver.name}", _words(waiver.tenant, waiver.rule)
    for name, view in tenants.items():
        for component, places in view.components.items():
            words = _words(name, *(place.type for place in places), *(place.image for place in places))
            yield component, "component", f"tenants/{name}.html#component.{component}", words


def _words(*words: str | None) -> str:
    return " · ".join(dict.fromkeys(filter(None, words)))
