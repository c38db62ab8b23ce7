"""Translates a contract's parameters into JSON Schema, for editors and help. It never decides a verdict.

What cannot be translated is left out, so the schema may accept more than the contract, and should never accept
less. As in shapes.yaml, `expected` completes the sentence "FIELD must be …".
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import orjson

from gpuplane.engines.cue_outline import MAX_DEPTH, MAX_SIZE, Parameter, fields_of
from gpuplane.engines.cue_syntax import Node, terms
from gpuplane.engines.json_schema import Schema
from gpuplane.model.values import Json

_TYPES = {"string": "string", "int": "integer", "number": "number", "float": "number", "bool": "boolean"}
_BOUNDS = {">=": "minimum", ">": "exclusiveMinimum", "<=": "maximum", "<": "exclusiveMaximum"}
_STRUCT = ("field", "pattern", "{}", "...")
"""The kinds of term that make a value a struct."""
_ONLY_IN_RE2 = re.compile(r"\(\?[^:]|\[:\w+:\]|\\[AzpPQC]")

_Trail = tuple[list[list[Node]], Iterator[int]]
"""The terms of the values that contain this one, and a counter of all the values translated so far."""


def schema_of(parameter: Parameter, trail: _Trail | None = None) -> Json:
    """Returns the schema of a parameter, with its description and default."""
    described = {"description": parameter.description} if parameter.description else {}
    schema = _all_of(parameter.values, trail or ([], count())) | described
    default = _literal(parameter.default or "")
    return schema if default is ... else schema | {"default": default}


def _all_of(values: Sequence[Node], trail: _Trail) -> Json:
    """Translates the declarations of one value. Structs add up; of anything else, only the last one is used."""
    found, (above, counter) = terms(values), trail
    if found in above or len(above) > MAX_DEPTH or next(counter) > MAX_SIZE:
        return {}
    trail = [*above, found], counter
    if any(term.kind in _STRUCT for term in found):
        return _struct(found, trail)
    if sum(any(part.kind in _STRUCT for part in terms([term], "|", "if", "list")) for term in found) > 1:
        return {}  # Each of these terms, translated alone, would refuse the fields that the others add.
    merged: Json = {}
    for schema in (_term(term, trail) for term in terms(values[-1:])):
        # Where two terms set one keyword, the first one wins, which only accepts more.
        if "pattern" in merged and "pattern" in schema:
            schema = {"allOf": [*merged.pop("allOf", ()), {"pattern": schema["pattern"]}]}
        if schema.get("type") == "integer":
            merged.pop("type", None)
        merged = schema | merged
    return merged


def _term(term: Node, trail: _Trail) -> Json:
    value = _literal(term.text)
    if term.kind == "|":
        return _any_of(term.parts, trail)
    if term.kind in ("other", "list") and value is not ...:
        return {"enum": [value]}
    if term.kind == "other" and term.text in _TYPES:
        return {"type": _TYPES[term.text]}
    if term.kind in _BOUNDS and type(value) in (int, float):
        return {"type": "number", _BOUNDS[term.kind]: value}
    if term.kind in ("=~", "!~"):
        matching = {"type": "string", "pattern": value}
        rule = matching if term.kind == "=~" else {"type": "string", "not": matching}
        return rule if _is_portable(value) else {"type": "string"}
    return _list(term.parts, trail) if term.kind == "list" and term.parts else {}


def _any_of(alternatives: Sequence[Node], trail: _Trail) -> Json:
    options = [_all_of([node], trail) for node in alternatives if node.kind != "error"]
    ranges = [option for option in options if "enum" not in option]
    values = [value for option in options for value in option.get("enum", ())]
    values = [value for value in values if all(_validator(option).violations(value) for option in ranges)]
    options = [*([{"enum": values}] if values else []), *ranges]
    if not options or not all(options):
        return {}
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    message = str(_literal(alternatives[-1].text)) if alternatives[-1].kind == "error" else ""
    return schema | ({"expected": message.removeprefix("must be ")} if message.startswith("must be ") else {})


def _list(items: Sequence[Node], trail: _Trail) -> Json:
    *first, rest = items
    item = _all_of([rest], trail) if rest.kind == "rest" else {}
    # Leading items may be narrower than the rest, which only accepts more.
    if not (item and all(item.items() <= _all_of([node], trail).items() for node in first)):
        return {"type": "array"}
    return {"type": "array", "items": item} | ({"minItems": len(first)} if first else {})


def _struct(found: list[Node], trail: _Trail) -> Json:
    if len(found) == 1 and found[0].kind == "pattern":
        keys, entries = (_all_of([part], trail) for part in found[0].parts)
        named = {"propertyNames": keys} if keys.keys() - {"type"} else {}
        return {"type": "object", "additionalProperties": entries} | named
    others = [term for term in terms(found, "|", "if") if term.kind not in ("field", "{}")]
    # A pattern, or an embedded value that is not understood, may add fields to the value of any field.
    additions = [Node("if", term.parts[1:] or [term]) for term in others if term.kind != "..."]
    fields, certain = fields_of(found), {term.text for term in found if term.kind == "field"}
    properties = {
        name: schema_of(field._replace(values=[*additions, *field.values]), trail) if name in certain else {}
        for name, field in fields.items()
    }
    required = [name for name, field in fields.items() if field.required and name in certain]
    schema = {"type": "object", "properties": properties, "additionalProperties": bool(others)}
    return schema | ({"required": required} if required else {})


def _literal(text: str) -> Any:
    """Returns the value of CUE text that is also JSON, or else `...`, because None is the value of `null`."""
    with suppress(ValueError):
        return orjson.loads(str(text))
    return ...


def _is_portable(pattern: Any) -> bool:
    """Returns whether this is a valid regular expression that means the same outside CUE, which uses RE2."""
    with suppress(re.error, TypeError, ValueError, OverflowError, RecursionError):
        _validator({"pattern": re.compile(pattern).pattern})
        return not _ONLY_IN_RE2.search(pattern)
    return False


def _validator(schema: Json) -> Schema:
    return Schema({"root": schema}, "root")
