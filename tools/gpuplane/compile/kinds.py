"""Refuses rendered objects that the gate cannot check, or whose operator the cluster lacks."""

from collections.abc import Iterator
from typing import Any

from gpuplane.compile.placement import missing_addon
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue, FieldPath, Kind
from gpuplane.model.components import Placed
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.values import Json, dig, dotted


def check_kinds(placed: Placed, objects: Json, catalogue: Catalogue) -> Iterator[Finding]:
    """Checks a component's objects, which are given by role, against components/kinds.yaml."""
    component = placed.contracted.component
    for body in objects.values():
        if (kind := catalogue.kind_of(body)) is None:
            message = (
                f"{component.name} renders a {body['apiVersion']} {body['kind']}, which the gate cannot check"
            )
            help = "the platform team describes each kind in components/kinds.yaml"
            place = component.find(body["kind"], "type", body)
            yield component.finding(rules.UNKNOWN_KIND, message, place, help)
        elif kind.addon and kind.addon not in placed.cluster.addons:
            place = _where_chosen(placed, kind.addon, objects, catalogue)
            yield missing_addon(component, kind.addon, placed.cluster, place)
        elif kind.is_queued and placed.placement is None:
            message = f"{component.type} renders a {kind.kind}, but its contract lacks the parameter gpus"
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
            yield from _check_pods_are_visible(placed, body, kind, objects)


def _where_chosen(placed: Placed, addon: str, objects: Json, catalogue: Catalogue) -> Origin:
    """Returns where the author named one of the add-on's kinds, or else the place of `type`."""
    component = placed.contracted.component
    kinds = [kind.kind for kind in map(catalogue.kind_of, objects.values()) if kind and kind.addon == addon]
    places = (component.find(text) for kind in kinds for text in (kind, kind.lower()))
    return next((place for place in places if place != component.at()), component.at("type"))


def _check_pods_are_visible(placed: Placed, body: Json, kind: Kind, objects: Json) -> Iterator[Finding]:
    """Refuses an object that could run pods which the gate does not see."""
    component, name = placed.contracted.component, placed.contracted.name
    present = (path for path in kind.forbidden if _is_set(body, path))
    problems = [(f"with {dotted(path)}", path[-1]) for path in present]
    absent = (path for path in kind.required if dig(body, path, False) is False)
    problems += [(f"without {dotted(path)}", kind.kind) for path in absent]
    if kind.pods_from:
        source, path = kind.pods_from
        own = {(other["kind"], dig(other, ("metadata", "name"), name)) for other in objects.values()}
        if dig(body, (*path, "kind")) != source or (source, dig(body, (*path, "name"))) not in own:
            problems.append((f"whose {dotted(path)} is not a {source} of the same component", path[-1]))
    for problem, text in problems:
        message = f"the gate cannot check a {kind.kind} {problem}"
        help = "see components/kinds.yaml"
        yield component.finding(rules.UNJUDGED_FIELD, message, component.find(text, "type", body), help)


def _is_set(value: Any, path: FieldPath) -> bool:
    """Says whether a field is there and is not false. "*" in the path stands for any item of a list."""
    if "*" not in path:
        return dig(value, path) not in (None, False)
    star = path.index("*")
    return any(_is_set(item, path[star + 1 :]) for item in dig(value, path[:star], ()))
