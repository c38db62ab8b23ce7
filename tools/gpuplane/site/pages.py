"""Renders the portal's files. Every link is relative and names a file, so the pages work wherever they are put."""

import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gpuplane import __version__
from gpuplane.engines.cue_outline import Outline
from gpuplane.load.catalogue import read_examples
from gpuplane.model.platform import Hardware
from gpuplane.model.quantities import readable
from gpuplane.site.backstage import entities
from gpuplane.site.capacity import cost, pools, units, whole_gpus
from gpuplane.site.facts import Facts
from gpuplane.site.search import search_index
from gpuplane.site.tenants import TenantView, tenant_views
from gpuplane.write.yaml_text import documents

_BACKSTAGE_FILE = "catalog-info.yaml"
_COLOURS = 6
_EXPIRING_DAYS = 30


def site_files(facts: Facts) -> dict[str, bytes]:
    """Returns the pages, their assets and the file for Backstage, by path."""
    tenants = tenant_views(facts)
    templates = _templates(facts, tenants)
    result = {f"assets/{file.name}": file.read_bytes() for file in (files(__package__) / "assets").iterdir()}
    result["assets/index.js"] = search_index(facts, tenants)
    result[_BACKSTAGE_FILE] = documents(entities(facts, tenants))
    for path, template, values in _pages(facts, tenants):
        text = templates.get_template(f"{template}.html").render(values, root="../" * path.count("/"))
        result[f"{path}.html"] = text.encode("utf-8", "replace")
    return result


def _pages(facts: Facts, tenants: Mapping[str, TenantView]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yields each page's path without `.html`, its template's name, and the template's variables."""
    for name in ("index", "tenants", "environments", "catalogue", "rules", "waivers"):
        yield name, name, {}
    for env in facts.environments:
        yield f"environments/{env.name}", "environment", {"env": env}
    for name, view in tenants.items():
        yield f"tenants/{name}", "tenant", {"view": view, "tenant": view.tenant}
    for kind, definitions in (("type", facts.catalogue.types), ("trait", facts.catalogue.traits)):
        for name, entry in definitions.items():
            parameters = Outline(facts.catalogue.files, entry.folder).walk()
            values = {"parameters": parameters, "examples": read_examples(facts.tree, entry.folder)}
            yield f"{kind}s/{name}", "entry", {"kind": kind, "entry": entry, **values}


def _templates(facts: Facts, tenants: Mapping[str, TenantView]) -> Environment:
    templates = Environment(
        loader=PackageLoader("gpuplane.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(number=_number, money=_money, prose=_prose)
    templates.globals.update(
        facts=facts,
        platform=facts.platform,
        catalogue=facts.catalogue,
        releases=facts.releases,
        environments=facts.environments,
        colours={env.name: f"c{index % _COLOURS}" for index, env in enumerate(facts.environments)},
        tenants=tenants,
        pools=sorted(
            pools(facts), key=lambda pool: (not pool.hardware.resource, bool(pool.hardware.cut), -pool.size)
        ),
        whole_gpus=whole_gpus(facts.platform),
        units=units,
        unit=_unit,
        cost=cost,
        readable=readable,
        expiring_days=_EXPIRING_DAYS,
        backstage_file=_BACKSTAGE_FILE,
        version=__version__,
    )
    return templates


def _number(amount: float) -> str:
    return f"{amount:,.3f}".rstrip("0").rstrip(".")


def _money(amount: float | None) -> str:
    return "—" if amount is None else f"{amount:,.2f}"


def _unit(hardware: Hardware, amount: float = 0) -> str:
    return ("slice" if hardware.cut else "GPU" if hardware.resource else "CPU") + "s" * (amount != 1)


def _prose(text: str) -> Markup:
    """Escapes text for HTML, and marks what is between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
