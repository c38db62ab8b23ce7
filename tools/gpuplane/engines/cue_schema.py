"""A contract's outline as JSON Schema, for editors and help. Never for the gate.

What is not understood is let through, so the schema may accept more than the contract, and should never accept
less. As in shapes.yaml, `expected` completes the sentence "FIELD must be …".
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gpuplane.engines.cue_outline import Outline, Parameter
from gpuplane.engines.json_schema import Schema
from gpuplane.model.values import Json

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|.')
_TYPES = {"string": "string", "int": "integer", "number": "number", "float": "number", "bool": "boolean"}
_BOUNDS = {">=": "minimum", ">": "exclusiveMinimum", "<=": "maximum", "<": "exclusiveMaximum"}
_ONLY_IN_RE2 = re.compile(r"\(\?[^:]|\[:\w+:\]|\\[AzpPQC]")
_UNKNOWN = object()


def schema_of(outline: Outline, parameter: Parameter, seen: tuple[str, ...] = ()) -> Json:
    schema = _Translator(outline, parameter, seen).choice(parameter.expression)
    if parameter.description:
        schema = schema | {"description": parameter.description}
    default = _literal(parameter.default or "")
    return schema if default is _UNKNOWN else schema | {"default": default}


class _Translator:
    def __init__(self, outline: Outline, parameter: Parameter, seen: tuple[str, ...]) -> None:
        self._outline, self._parameter, self._seen = outline, parameter, seen

    def choice(self, text: str) -> Json:
        if text.startswith("[") and len(sides := _split(text, ":")) > 1:
            keys, entries = self.choice(sides[0][1:-1]), self.choice(": ".join(sides[1:]))
            named = {"propertyNames": keys} if keys.keys() - {"type"} else {}
            return {"type": "object", "additionalProperties": entries} | named
        if len(_split(text, ":")) > 1:
            return {}
        parts = [part.removeprefix("*") for part in _split(text, "|")]
        options = [self._all_of(part) for part in parts if not part.startswith("error(")]
        ranges = [each for each in options if "enum" not in each]
        values = [value for each in options for value in each.get("enum", ())]
        values = [value for value in values if not any(_accepts(each, value) for each in ranges)]
        options = [*([{"enum": values}] if values else []), *ranges]
        if not options or not all(options):
            return {}
        schema = options[0] if len(options) == 1 else {"anyOf": options}
        wording = re.fullmatch(r'error\("must be (.*)"\)', parts[-1])
        expected = _literal(f'"{wording[1]}"') if wording else _UNKNOWN
        return schema if expected is _UNKNOWN else schema | {"expected": expected}

    def _all_of(self, text: str) -> Json:
        terms = _split(text, "&")
        if terms[-1] in ("{", "close({"):
            return self._struct(self._parameter if len(terms) > 1 else self._without_alternatives())
        merged: Json = {}
        for schema in map(self._term, terms):
            # Where two terms set one keyword, the first one's stands, which only lets more through.
            if "pattern" in merged and "pattern" in schema:
                schema = {"allOf": [*merged.pop("allOf", ()), {"pattern": schema["pattern"]}]}
            if schema.get("type") == "integer":
                merged.pop("type", None)
            merged = schema | merged
        return merged

    def _term(self, text: str) -> Json:
        if text in _TYPES:
            return {"type": _TYPES[text]}
        if match := re.fullmatch(r"(?:\w+\.)?(#\w+)", text):
            shape = None if match[1] in self._seen else self._outline.shape(match[1])
            return (
                _Translator(self._outline, shape, (*self._seen, match[1])).choice(shape.expression)
                if shape
                else {}
            )
        if match := re.fullmatch(r"([<>]=?)\s*(-?[0-9]+(?:\.[0-9]+)?)", text):
            return {
                "type": "number",
                _BOUNDS[match[1]]: float(match[2]) if "." in match[2] else int(match[2]),
            }
        if text.startswith(("=~", "!~")):
            pattern = _literal(text[2:])
            if not isinstance(pattern, str) or _ONLY_IN_RE2.search(pattern):
                return {"type": "string"}
            if text[0] == "=":
                return {"type": "string", "pattern": pattern}
            return {"type": "string", "not": {"type": "string", "pattern": pattern}}
        if text.startswith("(") and text.endswith(")"):
            return self.choice(text[1:-1])
        if (value := _literal(text)) is not _UNKNOWN and value != {}:
            return {"enum": [value]}
        if text.startswith("["):
            return self._list(_split(text[1:].removesuffix("]"), ","))
        if text == "{}":
            return self._struct(self._parameter)
        return {"type": "object"} if text.startswith("{") else {}

    def _list(self, items: list[str]) -> Json:
        *first, rest = items
        each = self.choice(rest[3:]) if rest.startswith("...") else {}
        # Leading items may be narrower than the rest, which only lets more through.
        if not (each and all(each.items() <= self.choice(item).items() for item in first)):
            return {"type": "array"}
        return {"type": "array", "items": each} | ({"minItems": len(first)} if first else {})

    def _without_alternatives(self) -> Parameter:
        """Its struct has the fields of the shapes that it embeds, and not of those offered beside it."""
        shapes = list(self._parameter.shapes)
        for name in re.findall(r"#\w+", self._parameter.expression):
            with suppress(ValueError):
                shapes.remove(name)
        return replace(self._parameter, shapes=shapes)

    def _struct(self, parameter: Parameter) -> Json:
        outline, seen = self._outline, (*self._seen, *parameter.shapes)
        fields = {name: each for name, each in outline.fields(parameter).items() if name[0] not in "#_"}
        required = [name for name, each in fields.items() if each.required and not each.is_conditional]
        properties = {
            name: {} if each.is_conditional else schema_of(outline, each, seen)
            for name, each in fields.items()
        }
        embedded = [outline.shape(name) for name in parameter.shapes]
        is_open = parameter.is_open or any(each is None or each.is_open for each in embedded)
        schema = {"type": "object", "properties": properties, "additionalProperties": is_open}
        return schema | ({"required": required} if required else {})


def _split(text: str, separator: str) -> list[str]:
    """At the separators outside strings and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == separator and depth == 0:
            parts.append("")
        elif not token.startswith("//"):
            parts[-1] += token
    return [part.strip() for part in parts]


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return _UNKNOWN


def _accepts(schema: Json, value: Any) -> bool:
    return not list(Schema({"root": schema}, "root").violations(value))
