"""Describes a JSON Schema in words."""

from gpuplane.model.values import Json
from gpuplane.model.violations import TYPE_WORDS


def value_words(schema: Json) -> str:
    """Returns words that complete "The value is …". The schema must have no references."""
    kind = schema.get("type")
    if "enum" in schema:
        return "one of " * (len(schema["enum"]) > 1) + ", ".join(f"`{value}`" for value in schema["enum"])
    if "expected" in schema:
        return str(schema["expected"])
    if "anyOf" in schema:
        return ", or ".join(map(value_words, schema["anyOf"]))
    if isinstance(kind, list):
        return " or ".join(value_words(schema | {"type": name}) for name in kind)
    if kind == "array":
        return f"a list, each {value_words(schema['items'])}" if schema.get("items") else "a list"
    if kind == "object":
        if isinstance(entries := schema.get("additionalProperties"), dict) and entries:
            return f"a map, each {value_words(entries)}"
        return "the fields below" if schema.get("properties") else "a map"
    if kind in ("integer", "number"):
        up_to = "to" if "minimum" in schema else "up to"
        words = {
            "minimum": "from",
            "exclusiveMinimum": "above",
            "maximum": up_to,
            "exclusiveMaximum": "below",
        }
        return TYPE_WORDS[kind] + "".join(f" {words[key]} {schema[key]}" for key in words if key in schema)
    return TYPE_WORDS.get(kind or "", "any value")
