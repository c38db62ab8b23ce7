"""The schemas of Kubernetes' own kinds, for each minor version.

They are read from `built_in.tsv`, which `tools/kubernetes_schemas/rebuild.py` writes.
"""

import re
from functools import cache
from pathlib import Path

import orjson

from gpuplane.engines.json_schema import Schema
from gpuplane.gate.schemas.structural import INTEGER_RANGES
from gpuplane.model.values import Json

_SERVED_AS = "x-kubernetes-group-version-kind"


@cache
def field_names(version: str, name: str) -> set[str]:
    """Returns the names of one definition's fields."""
    return set(orjson.loads(_definitions(version)[name])["properties"])


@cache
def is_built_in(group: str, version: str) -> bool:
    """Returns whether this Kubernetes version has the API group without any CRD."""
    return any(group == known for known, _, _ in _kinds(version))


def kind_schema(version: str, api_version: str, kind: str) -> Schema | None:
    """Returns the schema of a kind, or None if this Kubernetes version does not have it."""
    group, _, group_version = api_version.rpartition("/")
    name = _kinds(version).get((group, group_version, kind))
    return named_schema(version, name) if name else None


@cache
def named_schema(version: str, name: str) -> Schema:
    """Returns the schema of one definition.

    The validator is given only the definitions that this one refers to, because it spends time on unused ones too.
    """
    used: Json = {}
    pending = [name]
    while pending:
        if (current := pending.pop()) not in used:
            used[current] = orjson.loads(text := _definitions(version)[current])
            for field in used[current].get("properties", {}).values():
                field.update(INTEGER_RANGES.get(field.get("format"), {}))
            pending += re.findall(r'"#/\$defs/([^"]+)"', text)
    return Schema(used, name)


@cache
def _kinds(version: str) -> dict[tuple[str, str, str], str]:
    """Returns the name of each kind's definition, by group, version and kind."""
    return {
        (served["group"], served["version"], served["kind"]): name
        for name, text in _definitions(version).items()
        if _SERVED_AS in text
        for served in orjson.loads(text).get(_SERVED_AS, ())
    }


@cache
def _definitions(version: str) -> dict[str, str]:
    """Returns a Kubernetes version's definitions by name, as JSON text, because few of them are ever needed.

    A version that is not in the file gets the nearest one that is.
    """
    lines = Path(__file__).with_suffix(".tsv").read_text("ascii").split("\n")
    rows = [line.split("\t") for line in lines if line and not line.startswith("#")]
    known = {minor for _, minors, _ in rows for minor in minors.split()}
    nearest = min(known, key=lambda minor: abs(int(minor) - int(version.split(".")[1])))
    return {name: text for name, minors, text in rows if nearest in minors.split()}
