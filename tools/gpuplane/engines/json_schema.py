"""Validates values against a JSON Schema, and describes each error in words that an author understands."""

from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from gpuplane.model import rules
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.values import Json, describe, dig, dotted
from gpuplane.model.violations import Violation, invalid_value, missing_field, unknown_field, wrong_type


class Schema:
    """A validator for one of the `$defs` of a schema document. References must stay within that document."""

    def __init__(self, definitions: Json, name: str) -> None:
        self._document = {"$defs": definitions, "$ref": f"#/$defs/{name}"}
        self._validator = jsonschema_rs.Draft202012Validator(self._document, validate_formats=True)

    def violations(self, value: Any) -> list[Violation]:
        """Lists what is wrong with a value, with at most one violation for each key and for each value."""
        if self._validator.is_valid(value):
            return []
        found: dict[object, Violation] = {}
        for error in self._validator.iter_errors(value):
            for violation in self._describe(error):
                found.setdefault((violation.path, violation.on_key), violation)
        return list(found.values())

    def _describe(self, error: jsonschema_rs.ValidationError) -> Iterator[Violation]:
        path, value, keyword = tuple(error.instance_path), error.instance, error.kind.name
        details: Json = error.kind.as_dict()
        schema = dig(self._document, error.schema_path[:-1], {})
        bound = "least" if keyword.startswith("min") else "most"
        if keyword == "additionalProperties":
            for key in details["unexpected"]:
                yield unknown_field((*path, key), schema.get("properties", ()))
        elif keyword == "required":
            about = dig(schema, ("properties", details["property"], "description"), "")
            yield missing_field((*path, details["property"]), about.partition("\n")[0])
        elif keyword == "propertyNames":
            key = details["error"].instance
            message = f"a key of {dotted(path)} must be {schema.get('expected')}, not {describe(key)}"
            yield Violation(rules.INVALID_VALUE, (*path, key), message, on_key=True)
        elif "expected" in schema:
            yield invalid_value(path, schema["expected"], value)
        elif keyword == "type":
            yield wrong_type(path, details["types"], value)
        elif keyword == "enum":
            options = [str(option) for option in details["options"]]
            help = suggestion(str(value), options, "choose from")
            yield invalid_value(path, f"one of {listing(options)}", value, help)
        elif keyword in ("minimum", "maximum"):
            yield invalid_value(path, f"at {bound} {details['limit']}", value)
        elif keyword in ("minItems", "minProperties", "maxItems", "maxProperties"):
            message = f"{dotted(path)} must have at {bound} {details['limit']}, but has {len(value)}"  # type: ignore[arg-type]
            yield Violation(rules.INVALID_VALUE, path, message)
        elif keyword == "uniqueItems":
            yield Violation(rules.INVALID_VALUE, path, f"{dotted(path)} lists the same thing twice")
        else:
            yield Violation(rules.INVALID_VALUE, path, f"{dotted(path)}: {error.message[:200]}")
