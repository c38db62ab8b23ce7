"""One JSON Schema for all sources, in the draft and with the extensions that the YAML language server reads."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gpuplane.model.catalogue import Catalogue, ComponentType
from gpuplane.model.values import Json

_NUMBERS = ("0", "0.5", "1.34", "-1", "1e-5", *("1" * digits for digits in range(1, 21)))
_MEANINGS = {
    "type": "What it is. `gpuplane explain TYPE` shows each one's parameters.",
    "env": "The environment that it runs in, or a list of them.",
    "stopped": "Render nothing: cancels a run, or retires a finished one.",
    "traits": "Each a trait's name, or one name with its parameters indented below it.",
    "perEnv": "Values that differ in one environment. Maps merge, and lists replace.",
}


def editor_schema(kinds: Mapping[str, Json], catalogue: Catalogue, contracts: Mapping[str, Json]) -> bytes:
    """`kinds` has the shape of each kind of document, and `contracts` that of each type's and trait's folder."""
    shared = _Shared()
    documents = {kind: _for_editors(schema) for kind, schema in kinds.items()}
    spec = documents["Component"]["properties"]["spec"]
    for name, meaning in _MEANINGS.items():
        spec["properties"][name]["description"] = meaning
    spec["properties"]["type"] |= _one_of({name: each.description for name, each in catalogue.types.items()})
    spec["allOf"] = [
        _when("type", name, _typed_spec(kind, catalogue, contracts, shared))
        for name, kind in catalogue.types.items()
    ]
    root = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by `gpuplane schemas editor`. Run that again when the catalogue changes.",
        "title": "gpuplane",
        # An empty document, as after a last `---`, is no fault.
        "type": ["object", "null"],
        "required": ["kind"],
        "properties": {"kind": {"enum": list(kinds)}},
        "allOf": [_when("kind", kind, schema) for kind, schema in documents.items()],
        "definitions": dict(sorted(shared.definitions.items())),
    }
    return json.dumps(root, indent=1, ensure_ascii=False).encode() + b"\n"


class _Shared:
    """Most parameters are the same in every type, and are written once."""

    def __init__(self) -> None:
        self.definitions: Json = {}

    def reference(self, name: str, owner: str, schema: Json) -> Json:
        if not re.fullmatch(r"[-.\w]+", name, re.ASCII):
            return schema
        key = name if self.definitions.get(name, schema) == schema else f"{name}.{owner}"
        self.definitions[key] = schema
        return {"$ref": f"#/definitions/{key}"}


def _typed_spec(
    kind: ComponentType, catalogue: Catalogue, contracts: Mapping[str, Json], shared: _Shared
) -> Json:
    contract = _for_editors(contracts[kind.folder])
    lifecycles = [kind.chosen_by({"lifecycle": each}) for each in (kind.lifecycle, *kind.other_lifecycles)]
    traits = {
        name: each for name, each in sorted(catalogue.traits.items()) if any(map(each.applies, lifecycles))
    }
    parameters = {}
    for name, trait in traits.items():
        own = _for_editors(contracts[trait.folder]) | {"description": trait.description}
        own["type"] = "object" if "required" in own else ["object", "null"]
        parameters[name] = shared.reference(f"trait.{name}", kind.name, own)
    entry = {
        "if": {"type": "object"},
        "then": {"properties": parameters, "additionalProperties": False},
        "else": _one_of({name: each.description for name, each in traits.items()}) if traits else False,
    }
    fields = {name: _mergeable(each) for name, each in contract.get("properties", {}).items()}
    fields["traits"] = {"items": entry}
    changes = {
        "properties": {name: shared.reference(name, kind.name, each) for name, each in fields.items()}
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


def _one_of(meanings: Mapping[str, str]) -> Json:
    return {"enum": list(meanings), "enumDescriptions": list(meanings.values())} if meanings else {}


def _mergeable(schema: Any) -> Any:
    """`perEnv` may hold the rest of a map, so no field of one is required. Lists are given whole."""
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key != "required"}
    if "properties" in result:
        result["properties"] = {name: _mergeable(each) for name, each in result["properties"].items()}
    if "anyOf" in result:
        result["anyOf"] = list(map(_mergeable, result["anyOf"]))
    if "additionalProperties" in result:
        result["additionalProperties"] = _mergeable(result["additionalProperties"])
    return result


def _for_editors(schema: Any) -> Any:
    """The gate takes an unquoted number or boolean as text where text is wanted, and an editor must too."""
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for key in result.keys() & {"items", "additionalProperties", "propertyNames"}:
        result[key] = _for_editors(result[key])
    if "properties" in result:
        result["properties"] = {name: _for_editors(each) for name, each in result["properties"].items()}
    if "anyOf" in result:
        result["anyOf"] = list(map(_for_editors, result["anyOf"]))
    if (expected := result.pop("expected", None)) and "pattern" in result:
        result["patternErrorMessage"] = f"Must be {expected}."
    if "enum" in result:
        texts = [each for each in result["enum"] if isinstance(each, str)]
        unquoted = [
            json.loads(each) for each in texts if re.fullmatch(r"true|false|-?(0|[1-9]\d*)(\.\d+)?", each)
        ]
        result["enum"] = result["enum"] + unquoted
    types = result.get("type", [])
    if "string" in (types := [types] if isinstance(types, str) else types):
        samples = {"number": _NUMBERS, "boolean": ("true", "false")}
        patterns = [each["pattern"] for each in (result, *result.get("allOf", ())) if "pattern" in each]
        result["type"] = types + [
            name
            for name, texts in samples.items()
            if name not in types and any(all(re.search(each, text) for each in patterns) for text in texts)
        ]
    return result
