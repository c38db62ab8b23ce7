"""Checks objects against a CRD's schema, as the API server does under strict field validation.

An object must pass both when it is created and when it is applied server-side. Only the first refuses every unknown
field, and only the second refuses a null, which the first drops. CEL rules are not evaluated.
"""

from functools import cache
from typing import Any

from gpuplane.engines.json_schema import Schema
from gpuplane.model import rules
from gpuplane.model.findings import KeyPath
from gpuplane.model.schemas import REFERENCE
from gpuplane.model.values import Json, describe, dig, dotted
from gpuplane.model.violations import Violation, without_misspelt

INTEGER_RANGES = {
    name: {"minimum": -(2**bits), "maximum": 2**bits - 1} for name, bits in (("int32", 31), ("int64", 63))
}
"""The bounds of each integer format, which the validator does not know."""

_ROOT = "_root"
_AS_IN_JSON_SCHEMA = {"type", "enum", "required", "multipleOf", "minimum", "maximum"} | {
    bound + what for bound in ("min", "max") for what in ("Length", "Items", "Properties")
}
_METADATA_FIELDS = (
    *("annotations", "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers"),
    *("generateName", "generation", "labels", "managedFields", "name", "namespace", "ownerReferences"),
    *("resourceVersion", "selfLink", "uid"),
)
# Other formats, such as duration, mean something else to Kubernetes.
_FORMATS = ("date", "date-time", "ipv4", "ipv6")
_BASE64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


class StructuralSchema:
    """The schema of one version of a custom kind. `shapes` has the definitions that it refers to."""

    def __init__(self, root: Json, shapes: Json) -> None:
        self._root, self._shapes = root, shapes
        self._translated: Json = {}
        self._translated[_ROOT] = self._translate(root | {"x-kubernetes-embedded-resource": True})
        self._schema = Schema(self._translated, _ROOT)

    def violations(self, body: Json) -> list[Violation]:
        repeats: list[Violation] = []
        stored = self._defaulted(body, self._root, (), repeats)
        return without_misspelt(self._schema.violations(stored)) or repeats

    def _shape(self, schema: Json) -> Json:
        return self._shapes[schema["$ref"].removeprefix(REFERENCE)] if "$ref" in schema else schema

    def _translate(self, schema: Json, *, closed: bool = True) -> Json:
        """Returns the schema as JSON Schema.

        Only known keywords are copied, so no file can make the validator fetch a reference.
        """
        if "$ref" in schema:
            name = schema["$ref"].removeprefix(REFERENCE)
            if name not in self._translated:
                self._translated[name] = self._translate(self._shapes[name])
            return {"$ref": REFERENCE + name}
        result = _bounds(schema)
        if "items" in schema:
            result["items"] = self._translate(schema["items"], closed=closed)
        fields = {
            name: self._translate(field, closed=closed)
            for name, field in schema.get("properties", {}).items()
        }
        if schema.get("x-kubernetes-embedded-resource"):
            own = self._shape(dig(schema, ("properties", "metadata"), {})).get("properties", {})
            metadata = {name: self._translate(own[name]) if name in own else {} for name in _METADATA_FIELDS}
            text = {"type": "string", "minLength": 1}
            fields = {"apiVersion": text, "kind": text} | fields
            fields["metadata"] = {"type": "object", "properties": metadata, "additionalProperties": False}
            result["required"] = sorted({"apiVersion", "kind", *schema.get("required", ())})
        result["properties"] = fields
        if isinstance(others := schema.get("additionalProperties"), dict):
            result["additionalProperties"] = self._translate(others, closed=closed)
        elif closed and not others and not schema.get("x-kubernetes-preserve-unknown-fields"):
            result["additionalProperties"] = False
        # These only restrict fields that are declared outside them.
        for key in schema.keys() & {"allOf", "anyOf", "oneOf"}:
            result[key] = [self._translate(option, closed=False) for option in schema[key]]
        return result | ({"not": self._translate(schema["not"], closed=False)} if "not" in schema else {})

    def _defaulted(self, value: Any, declared: Json, path: KeyPath, repeats: list[Violation]) -> Any:
        """Returns a copy with the defaults that the server fills in before it validates.

        Duplicate entries of lists are added to `repeats` on the way.
        """
        schema = self._shape(declared)
        if value is None and not schema.get("nullable"):
            value = schema.get("default")
        if isinstance(value, list) and "items" in schema:
            value = [
                self._defaulted(item, schema["items"], (*path, at), repeats) for at, item in enumerate(value)
            ]
            repeats += _repeats(value, schema, path)
        elif isinstance(value, dict):
            fields, others = schema.get("properties", {}), schema.get("additionalProperties")
            value = {
                name: own["default"] for name in fields if "default" in (own := self._shape(fields[name]))
            } | value
            for name in value:
                if isinstance(field := fields.get(name, others), dict):
                    value[name] = self._defaulted(value[name], field, (*path, name), repeats)
        return value


def _bounds(schema: Json) -> Json:
    """Returns the keywords that restrict a value itself, and not its parts."""
    form = schema.get("format", "")
    result: Json = INTEGER_RANGES.get(form, {}) | {
        key: schema[key] for key in schema.keys() & _AS_IN_JSON_SCHEMA
    }
    for bound in ("minimum", "maximum"):
        if schema.get(exclusive := f"exclusive{bound.title()}") and bound in schema:
            result[exclusive] = result.pop(bound)
    if form in _FORMATS:
        result["format"] = form
    if (pattern := schema.get("pattern", _BASE64 if form == "byte" else "")) and _compiles(pattern):
        result["pattern"] = pattern
    types = ["integer", "string"] if schema.get("x-kubernetes-int-or-string") else [schema.get("type")]
    if all(types):
        result["type"] = types + ["null"] * schema.get("nullable", False)
    return result


@cache
def _compiles(pattern: str) -> bool:
    """Returns whether the validator accepts a pattern. One with a construct that only Go has is left to the server."""
    try:
        Schema({_ROOT: {"pattern": pattern}}, _ROOT)
    except ValueError:
        return False
    return True


def _repeats(items: list[Any], schema: Json, path: KeyPath) -> list[Violation]:
    """Returns a violation for each duplicate in a list whose entries must be unique."""
    if schema.get("x-kubernetes-list-type") not in ("map", "set"):
        return []
    keys = schema.get("x-kubernetes-list-map-keys", [])
    identities = [
        [item.get(key) for key in keys] if keys and isinstance(item, dict) else [item] for item in items
    ]
    return [
        Violation(
            rules.INVALID_VALUE,
            (*path, index, *keys[:1]),
            f"{dotted(path)} lists {' '.join(map(describe, identity))} twice",
        )
        for index, identity in enumerate(identities)
        if identities.index(identity) < index
    ]
