"""Reading the field names, comments and defaults out of CUE's OpenAPI export of a contract."""

from collections.abc import Iterator

from gpuplane.model.findings import KeyPath
from gpuplane.model.values import Json


def alternatives(schemas: Json, schema: Json) -> Iterator[Json]:
    """A schema, and all that it refers to or is composed of."""
    yield schema
    if "$ref" in schema:
        yield from alternatives(schemas, schemas.get(schema["$ref"].rpartition("/")[2], {}))
    for keyword in ("allOf", "oneOf", "anyOf"):
        for part in schema.get(keyword, ()):
            yield from alternatives(schemas, part)


def schemas_at(schemas: Json, path: KeyPath) -> list[Json]:
    found = list(alternatives(schemas, schemas.get("Parameters", {})))
    for step in path:
        children = (
            each.get("items")
            if isinstance(step, int)
            else each.get("properties", {}).get(step, each.get("additionalProperties"))
            for each in found
        )
        found = [
            part for child in children if isinstance(child, dict) for part in alternatives(schemas, child)
        ]
    return found


def fields_at(schemas: Json, path: KeyPath) -> list[str]:
    return list(
        dict.fromkeys(name for each in schemas_at(schemas, path) for name in each.get("properties", ()))
    )


def description_at(schemas: Json, path: KeyPath) -> str:
    """The comment on a field, or else on the nearest field around it."""
    for length in range(len(path), 0, -1):
        for each in schemas_at(schemas, path[:length]):
            if "description" in each:
                return " ".join(each["description"].split())
    return ""
