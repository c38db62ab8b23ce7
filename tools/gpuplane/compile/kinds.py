"""Refusing rendered objects that the gate could not judge, or that their cluster has no operator for."""

from collections.abc import Iterator
from typing import Any

from gpuplane.compile.placement import missing_addon
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue, FieldPath, Kind
from gpuplane.model.components import Placed
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.values import Json, dig, dotted


def check_kinds(placed: Placed, objects: Json, catalogue: Catalogue) -> Iterator[Finding]:
    component = placed.contracted.component
    for body in objects.values():
        if (kind := catalogue.kind_of(body)) is None:
            message = (
                f"{component.name} renders a {body['apiVersion']} {body['kind']}, which the gate cannot judge"
            )
            help = "the platform team describes each kind in components/kinds.yaml"
            yield component.finding(
                rules.UNKNOWN_KIND, message, component.find(body["kind"], "type", body), help
            )
        elif kind.addon and kind.addon not in placed.cluster.addons:
            yield missing_addon(
                component, kind.addon, placed.cluster, _cause(placed, kind.addon, objects, catalogue)
            )
        elif kind.is_queued and placed.placement is None:
            message = f"{component.type} renders a {kind.kind}, but its contract has no gpus to place it by"
            help = f"tell the platform team: see {placed.contracted.type.folder}"
            yield component.finding(rules.TEMPLATE, message, component.at("type"), help)
        elif kind.is_run and placed.contracted.type.lifecycle != "run":
            message = (
                f"a {kind.kind} cannot change once it exists, so {component.name} must have the lifecycle run"
            )
            place = component.at("lifecycle" if "lifecycle" in component.parameters else "type")
            help = "set lifecycle: run" if "run" in placed.contracted.type.other_lifecycles else ""
            yield component.finding(rules.WRONG_LIFECYCLE, message, place, help)
        else:
            yield from _hidden_pods(placed, body, kind, objects)


def _cause(placed: Placed, addon: str, objects: Json, catalogue: Catalogue) -> Origin:
    """Where the author chose one of the add-on's kinds, if they did so by name."""
    component = placed.contracted.component
    kinds = [kind.kind for kind in map(catalogue.kind_of, objects.values()) if kind and kind.addon == addon]
    places = (component.find(text) for kind in kinds for text in (kind, kind.lower()))
    return next((place for place in places if place != component.at()), component.at("type"))


def _hidden_pods(placed: Placed, body: Json, kind: Kind, objects: Json) -> Iterator[Finding]:
    component, name = placed.contracted.component, placed.contracted.name
    present = (path for path in kind.forbidden if _is_set(body, path))
    problems = [(f"with {dotted(path)}", path[-1]) for path in present]
    absent = (path for path in kind.required if dig(body, path, False) is False)
    problems += [(f"without {dotted(path)}", kind.kind) for path in absent]
    if kind.pods_from:
        holder, path = kind.pods_from
        own = {(each["kind"], dig(each, ("metadata", "name"), name)) for each in objects.values()}
        if dig(body, (*path, "kind")) != holder or (holder, dig(body, (*path, "name"))) not in own:
            problems.append((f"whose {dotted(path)} is no {holder} of the same component", path[-1]))
    for problem, text in problems:
        message = f"the gate cannot judge a {kind.kind} {problem}"
        help = "see components/kinds.yaml"
        yield component.finding(rules.UNJUDGED_FIELD, message, component.find(text, "type", body), help)


def _is_set(value: Any, path: FieldPath) -> bool:
    if "*" not in path:
        return dig(value, path) not in (None, False)
    star = path.index("*")
    return any(_is_set(item, path[star + 1 :]) for item in dig(value, path[:star], ()))
