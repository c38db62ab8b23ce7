"""The portal's pages. Every link is relative and names a file, so that they work wherever they are put."""

import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gpuplane import __version__
from gpuplane.engines.cue_outline import Outline
from gpuplane.model.platform import Hardware
from gpuplane.model.quantities import readable
from gpuplane.site.capacity import cost, pools, units, whole_gpus
from gpuplane.site.facts import Facts
from gpuplane.site.search import search_index
from gpuplane.site.tenants import TenantView

BACKSTAGE_FILE = "catalog-info.yaml"
_COLOURS = 6
_EXPIRING_DAYS = 30


def pages(facts: Facts, tenants: Mapping[str, TenantView]) -> dict[str, bytes]:
    templates = _templates(facts, tenants)
    result = {f"assets/{each.name}": each.read_bytes() for each in (files(__package__) / "assets").iterdir()}
    result["assets/index.js"] = search_index(facts, tenants)
    for path, template, values in _outline(facts, tenants):
        text = templates.get_template(f"{template}.html").render(values, root="../" * path.count("/"))
        result[f"{path}.html"] = text.encode("utf-8", "replace")
    return result


def _outline(facts: Facts, tenants: Mapping[str, TenantView]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name in ("index", "tenants", "environments", "catalogue", "rules", "waivers"):
        yield name, name, {}
    for env in facts.environments:
        yield f"environments/{env.name}", "environment", {"env": env}
    for name, view in tenants.items():
        yield f"tenants/{name}", "tenant", {"view": view, "tenant": view.tenant}
    for kind, definitions in (("type", facts.catalogue.types), ("trait", facts.catalogue.traits)):
        for name, entry in definitions.items():
            outline = Outline(facts.catalogue.files, entry.folder)
            yield f"{kind}s/{name}", "entry", {"kind": kind, "entry": entry, "outline": outline}


def _templates(facts: Facts, tenants: Mapping[str, TenantView]) -> Environment:
    templates = Environment(
        loader=PackageLoader("gpuplane.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environments = facts.environments
    templates.filters.update(number=_number, money=_money, prose=_prose)
    templates.globals.update(
        facts=facts,
        platform=facts.platform,
        catalogue=facts.catalogue,
        releases=facts.releases,
        environments=environments,
        colours={env.name: f"c{index % _COLOURS}" for index, env in enumerate(environments)},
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
        backstage_file=BACKSTAGE_FILE,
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
    """Text in which backticks mark code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
