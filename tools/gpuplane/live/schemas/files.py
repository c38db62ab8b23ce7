"""Turns CRDs into files that are easy to review, and keep only what decides whether an object is accepted.

Each map of fields is written once, under the first path at which it occurs, with a line for each field. A
pod template that a CRD repeats ten times then takes the room of one, and an upgrade shows as the fields it changes.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from gpuplane.model.schemas import FORMAT, INDEX, REFERENCE
from gpuplane.model.values import Json, dig

_UNUSED = {
    "description",
    "example",
    "externalDocs",
    "title",
    "x-kubernetes-map-type",
    "x-kubernetes-validations",
}
_INT_OR_STRING = [{"type": "integer"}, {"type": "string"}]
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def schema_files(definitions: Mapping[str, Json | None]) -> dict[str, bytes]:
    """Returns one cluster's files by name. `definitions` has each kind's CRD, or None where the cluster has none."""
    served = {kind: _served(definition) for kind, definition in definitions.items()}
    index = {"format": FORMAT, "served": {kind: sorted(versions) for kind, versions in served.items()}}
    files = {f"{kind}.json": _condensed(versions) for kind, versions in served.items() if versions}
    return {name: f"{_text(content)}\n".encode() for name, content in (files | {INDEX: index}).items()}


def _served(definition: Json | None) -> dict[str, Json]:
    """Returns the schema of each version that a CRD serves."""
    served = {}
    for version in filter(lambda version: version["served"], dig(definition, ("spec", "versions"), ())):
        schema = version["schema"]["openAPIV3Schema"]
        # The server drops the status of such a kind from what is applied.
        if "status" in version.get("subresources", ()) and "status" in schema.get("properties", ()):
            schema = schema | {"properties": schema["properties"] | {"status": _ANYTHING}}
        served[version["name"]] = schema
    return served


def _condensed(versions: Mapping[str, Json]) -> Json:
    """Returns a file's content, in which equal maps of fields are stored once, under `$defs`."""
    names: dict[str, str] = {}
    shapes: Json = {}

    def condense(schema: Json, path: str, *, whole: bool = False) -> Json:
        kept = {key: value for key, value in schema.items() if key not in _UNUSED}
        if kept.get("x-kubernetes-list-type") == "atomic":
            del kept["x-kubernetes-list-type"]
        if kept.get("x-kubernetes-int-or-string") and kept.get("anyOf") == _INT_OR_STRING:
            del kept["anyOf"]
        for key in ("items", "additionalProperties"):
            if isinstance(kept.get(key), dict):
                kept[key] = condense(kept[key], path)
        if fields := kept.get("properties"):
            kept["properties"] = {name: condense(fields[name], f"{path}.{name}") for name in sorted(fields)}
        if whole or not fields:
            return kept
        content = json.dumps(kept, sort_keys=True)
        if content not in names:
            name = re.sub(r"[^-.A-Za-z0-9]", "_", path)
            while name in shapes:
                name += "_"
            names[content], shapes[name] = name, kept
        return {"$ref": REFERENCE + names[content]}

    roots = {version: condense(versions[version], version, whole=True) for version in sorted(versions)}
    return {"$defs": shapes, "versions": roots}


def _text(value: Any, path: tuple[str, ...] = ()) -> str:
    """Returns JSON with a line for each section of the file, each definition, and each field of a definition."""
    if not (isinstance(value, dict) and value and path[2:] in ((), ("properties",))):
        return json.dumps(value, sort_keys=True)
    indent = "  " * len(path)
    lines = (f"{indent}  {json.dumps(key)}: {_text(value[key], (*path, key))}" for key in sorted(value))
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
