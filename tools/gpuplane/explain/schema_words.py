"""What a JSON Schema without references takes, in words that complete "It is …"."""

from gpuplane.model.values import Json
from gpuplane.model.violations import TYPE_WORDS


def value_words(schema: Json) -> str:
    kind = schema.get("type")
    if "enum" in schema:
        return "one of " * (len(schema["enum"]) > 1) + ", ".join(f"`{each}`" for each in schema["enum"])
    if "expected" in schema:
        return str(schema["expected"])
    if "anyOf" in schema:
        return ", or ".join(map(value_words, schema["anyOf"]))
    if isinstance(kind, list):
        return " or ".join(value_words(schema | {"type": each}) for each in kind)
    if kind == "array":
        return f"a list, each {value_words(schema['items'])}" if schema.get("items") else "a list"
    if kind == "object":
        if isinstance(entries := schema.get("additionalProperties"), dict) and entries:
            return f"a map, each {value_words(entries)}"
        return "the fields below" if schema.get("properties") else "a map"
    if kind in ("integer", "number"):
        bounds = (f" {word} {schema[key]}" for key, word in _bounds(schema) if key in schema)
        return TYPE_WORDS[kind] + "".join(bounds)
    return TYPE_WORDS.get(kind or "", "any value")


def _bounds(schema: Json) -> list[tuple[str, str]]:
    return [
        ("minimum", "from"),
        ("exclusiveMinimum", "above"),
        ("maximum", "to" if "minimum" in schema else "up to"),
        ("exclusiveMaximum", "below"),
    ]
