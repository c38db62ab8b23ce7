"""Whether the policies judge each tenant by itself, so that a verdict cannot depend on the rest of the fleet."""

import re
from collections.abc import Iterable

from gpuplane.engines.opa_source import Module
from gpuplane.gate.policy.files import Policies
from gpuplane.model.values import Json, dig

_SUBJECT = "policies/lib/subject.rego"
_OWN_TENANT = re.compile(r"data\.gpuplane\.tenants\[(owner|tenant_name)\]")
"""How that module looks up the tenant of the object in hand."""
_HARMLESS = re.compile(r"\bdata\.(?!gpuplane\b)\w|\bdata\.gpuplane\.(?!tenants\b)\w")


def reads_other_tenants(policies: Policies) -> bool:
    """True for any use of `data` that could reach `data.gpuplane.tenants`, but for those look-ups."""
    for file, text in policies.files.items():
        rest = _HARMLESS.sub("x", _OWN_TENANT.sub("x", text) if file == _SUBJECT else text)
        if "data" in rest and Module(file, rest).mentions("data"):
            return True
    return False


def narrowed(context: Json, objects: Iterable[Json]) -> Json:
    """The context with only the tenants of these objects. Reading it all again for each share of a fleet
    would cost the square of its size."""
    owners, tenants = context["namespaces"], context["tenants"]
    suffix, names = f"-{context['environment']['name']}", set()
    for body in objects:
        name = str(dig(body, ("metadata", "name")))
        names |= {
            owners.get(dig(body, ("metadata", "namespace"))),
            owners.get(name),
            name.removesuffix(suffix),
        }
    return context | {"tenants": {name: tenants[name] for name in names if name in tenants}}
