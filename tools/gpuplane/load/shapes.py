"""Validates gpuplane's own documents against their shapes, which are the JSON Schemas in shapes.yaml."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gpuplane.engines.json_schema import Schema
from gpuplane.load.source_kinds import SOURCE_KINDS
from gpuplane.model.values import Json, Plain, map_scalars
from gpuplane.model.violations import Violation, without_misspelt

API_VERSION = "gpuplane.dev/v1"


@cache
def definitions() -> Json:
    """Returns the shapes by name."""
    shapes: Json = yaml.load(Path(__file__).with_name("shapes.yaml").read_bytes(), yaml.CSafeLoader)["$defs"]
    return shapes


def _envelope(kind: str) -> Json:
    metadata = {"name": {"$ref": f"#/$defs/{SOURCE_KINDS[kind].name_shape}"}}
    if kind == "Component":
        metadata["project"] = {"type": "string"}
    return {
        "type": "object",
        "additionalProperties": False,
        "required": ["apiVersion", "kind", "metadata", "spec"],
        "properties": {
            "apiVersion": {"const": API_VERSION, "expected": API_VERSION},
            "kind": {"const": kind},
            "metadata": {
                "type": "object",
                "additionalProperties": False,
                "required": ["name"],
                "properties": metadata,
            },
            "spec": {"$ref": f"#/$defs/{kind}"},
        },
    }


def document_schema(kind: str) -> Json:
    """Returns the whole schema of a kind of source, without references."""
    schema: Json = inlined(_envelope(kind))
    return schema


def inlined(value: Any) -> Any:
    """Returns a copy of a schema in which each reference is replaced by its definition."""
    if isinstance(value, list):
        return list(map(inlined, value))
    if not isinstance(value, dict):
        return value
    shared = inlined(definitions()[value["$ref"].rpartition("/")[2]]) if "$ref" in value else {}
    return shared | {key: inlined(item) for key, item in value.items() if key != "$ref"}


@cache
def _shape(name: str) -> tuple[Json, Schema]:
    """Returns the schema of a kind of source, or of a file of the catalogue, with its validator."""
    root = _envelope(name) if name in SOURCE_KINDS else definitions()[name]
    return root, Schema({**definitions(), "root": root}, "root")


def validate_shape(value: Any, shape: str) -> tuple[Any, list[Violation]]:
    """Returns the value with its unquoted scalars typed as the shape asks, and its violations."""
    root, schema = _shape(shape)
    typed = _typed(value, root)
    # The validator does not accept a subclass of str.
    return typed, without_misspelt(schema.violations(map_scalars(typed, str)))


def _typed(value: Any, schema: Json) -> Any:
    if "$ref" in schema:
        schema = definitions()[schema["$ref"].rpartition("/")[2]]
    if not schema:
        return value
    if isinstance(value, Plain):
        return str(value) if "string" in schema.get("type", "string") else value.typed
    if isinstance(value, list):
        return [_typed(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        fields, others = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _typed(item, fields.get(key) or others or {}) for key, item in value.items()}
    return value
