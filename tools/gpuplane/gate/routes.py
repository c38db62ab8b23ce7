"""Refuses routes of one tenant that match the same requests. The Gateway would send them all to the oldest."""

from collections.abc import Iterator, Sequence

import orjson

from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.values import Json, dig


def check_routes(manifests: Sequence[Manifest]) -> Iterator[Finding]:
    """Checks one tenant's routes in one environment. The policies keep different tenants' hostnames apart."""
    owners: dict[object, Manifest] = {}
    for manifest in manifests:
        routes = (body for body in manifest.objects if body["kind"] == "HTTPRoute")
        for host, path, conditions in (match for body in routes for match in _matches(body)):
            first = owners.setdefault((manifest.cluster, host, path, conditions), manifest)
            if first is not manifest:
                message = (
                    f"{first.component_name} and {manifest.component_name} both take {host}{path or '/'}"
                )
                place = manifest.find(host.partition(".")[0], "traits")
                help = "give one of them another host or path"
                yield manifest.finding(rules.ROUTE_TAKEN, message, place, help)
                break


def _matches(route: Json) -> Iterator[tuple[str, str, bytes]]:
    """Yields each hostname and path of a route, with whatever else a request must match."""
    listed = dig(route, ("spec", "rules"), [{}])
    for match in (match for rule in listed for match in dig(rule, ("matches",)) or [{}]):
        kind, path = dig(match, ("path", "type"), "PathPrefix"), str(dig(match, ("path", "value"), "/"))
        others = [kind, *(dig(match, (field,)) for field in ("headers", "queryParams", "method"))]
        conditions = orjson.dumps(others, option=orjson.OPT_SORT_KEYS)
        for host in dig(route, ("spec", "hostnames"), ()):
            yield str(host), path.rstrip("/") if kind == "PathPrefix" else path, conditions
