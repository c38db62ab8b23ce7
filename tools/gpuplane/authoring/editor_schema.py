"""Builds one JSON Schema for all sources, in the draft and with the extensions that the YAML language server reads."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gpuplane.model.catalogue import Catalogue, ComponentType, Definition
from gpuplane.model.values import Json

_NUMBERS = ("0", "0.5", "1.34", "-1", "1e-5", *("1" * digits for digits in range(1, 21)))
_UNQUOTED = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?")
_MEANINGS = {
    "type": "What it is. `gpuplane explain TYPE` shows each one's parameters.",
    "env": "The environment that it runs in, or a list of them.",
    "stopped": "Render nothing: cancels a run, or retires a finished one.",
    "traits": "Each a trait's name, or one name with its parameters indented below it.",
    "perEnv": "Values that differ in one environment. Maps merge, and lists replace.",
}


def editor_schema(kinds: Mapping[str, Json], catalogue: Catalogue, contracts: Mapping[str, Json]) -> bytes:
    """Returns the schema file's content.

    `kinds` has the schema of each kind of document. `contracts` has that of each type and trait, by folder.
    """
    common: Json = {}
    documents = {kind: _for_editors(schema) for kind, schema in kinds.items()}
    spec = documents["Component"]["properties"]["spec"]
    for name, meaning in _MEANINGS.items():
        spec["properties"][name]["description"] = meaning
    spec["properties"]["type"] |= _one_of(catalogue.types.values())
    spec["allOf"] = [
        _when("type", name, _typed_spec(kind, catalogue, contracts, common))
        for name, kind in catalogue.types.items()
    ]
    root = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by `gpuplane schemas editor`. Run that again when the catalogue changes.",
        "title": "gpuplane",
        # An empty document, as after a last `---`, is not an error.
        "type": ["object", "null"],
        "required": ["kind"],
        "properties": {"kind": {"enum": list(kinds)}},
        "allOf": [_when("kind", kind, schema) for kind, schema in documents.items()],
        "definitions": dict(sorted(common.items())),
    }
    return json.dumps(root, indent=1, ensure_ascii=False).encode() + b"\n"


def _reference(definitions: Json, name: str, owner: str, schema: Json) -> Json:
    """Adds a schema to `definitions` and returns a reference to it, because most are the same in every type."""
    if not re.fullmatch(r"[-.\w]+", name, re.ASCII):
        return schema
    key = name if definitions.get(name, schema) == schema else f"{name}.{owner}"
    definitions[key] = schema
    return {"$ref": f"#/definitions/{key}"}


def _typed_spec(
    kind: ComponentType, catalogue: Catalogue, contracts: Mapping[str, Json], common: Json
) -> Json:
    """Returns the schema of a Component's spec for one type, with the traits that apply to it."""
    contract = _for_editors(contracts[kind.folder])
    variants = [kind.chosen_by({"lifecycle": name}) for name in (kind.lifecycle, *kind.other_lifecycles)]
    traits = [trait for _, trait in sorted(catalogue.traits.items()) if any(map(trait.applies, variants))]
    parameters = {}
    for trait in traits:
        own = _for_editors(contracts[trait.folder]) | {"description": trait.description}
        own["type"] = "object" if "required" in own else ["object", "null"]
        parameters[trait.name] = _reference(common, f"trait.{trait.name}", kind.name, own)
    entry = {
        "if": {"type": "object"},
        "then": {"properties": parameters, "additionalProperties": False},
        "else": _one_of(traits) or False,
    }
    fields = {name: _mergeable(field) for name, field in contract.get("properties", {}).items()}
    fields["traits"] = {"items": entry}
    changes = {
        "properties": {name: _reference(common, name, kind.name, field) for name, field in fields.items()}
        | {"stopped": {}},
        "additionalProperties": contract.get("additionalProperties", True),
    }
    whole = {"type": {}, "env": {}, "perEnv": {"additionalProperties": changes}}
    return changes | {
        "properties": changes["properties"] | whole,
        # A required parameter may be given in each environment instead, and a stopped component needs none.
        "if": {"anyOf": [{"required": ["perEnv"]}, {"required": ["stopped"]}]},
        "else": {"required": contract.get("required", [])},
    }


def _when(field: str, value: str, schema: Json) -> Json:
    condition = {"type": "object", "required": [field], "properties": {field: {"const": value}}}
    return {"if": condition, "then": schema}


def _one_of(choices: Iterable[Definition]) -> Json:
    meanings = {choice.name: choice.description for choice in choices}
    return {"enum": list(meanings), "enumDescriptions": list(meanings.values())} if meanings else {}


def _map_subschemas(schema: Json, convert: Callable[[Any], Any], *keywords: str) -> Json:
    """Returns a copy with its properties, its alternatives and the values of these keywords converted."""
    result = {key: convert(value) if key in keywords else value for key, value in schema.items()}
    if "properties" in schema:
        result["properties"] = {name: convert(field) for name, field in schema["properties"].items()}
    return result | ({"anyOf": list(map(convert, schema["anyOf"]))} if "anyOf" in schema else {})


def _mergeable(schema: Any) -> Any:
    """Makes no field of a map required, because `perEnv` may give the rest of it. Lists are always given whole."""
    if not isinstance(schema, dict):
        return schema
    optional = {key: value for key, value in schema.items() if key != "required"}
    return _map_subschemas(optional, _mergeable, "additionalProperties")


def _for_editors(schema: Any) -> Any:
    """Makes a schema accept an unquoted number or boolean where it wants text, as the gate does."""
    if not isinstance(schema, dict):
        return schema
    result = _map_subschemas(schema, _for_editors, "items", "additionalProperties", "propertyNames")
    if (expected := result.pop("expected", None)) and "pattern" in result:
        result["patternErrorMessage"] = f"Must be {expected}."
    if "enum" in result:
        texts = [value for value in result["enum"] if isinstance(value, str)]
        result["enum"] = result["enum"] + [json.loads(text) for text in texts if _UNQUOTED.fullmatch(text)]
    types = result.get("type", [])
    if "string" in (types := [types] if isinstance(types, str) else types):
        samples = {"number": _NUMBERS, "boolean": ("true", "false")}
        patterns = [part["pattern"] for part in (result, *result.get("allOf", ())) if "pattern" in part]
        result["type"] = types + [
            name
            for name, texts in samples.items()
            if name not in types and any(all(re.search(regex, text) for regex in patterns) for text in texts)
        ]
    return result
