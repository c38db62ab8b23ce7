"""The docs that are derived from schemas. `make docs` writes them."""

from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.folder import FolderTree
from gpuplane.load.shapes import API_VERSION, definitions
from gpuplane.model.outline import Outline
from tests.docs.pages import PROJECT

KINDS = ("Platform", "Hardware", "Cluster", "Environment", "Department", "Tenant", "Waiver")
PLAIN = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}


def page(title, source, *blocks):
    note = f"<!-- Written by `make docs` from {source}. -->"
    return "\n\n".join([note, f"# {title}", *blocks]) + "\n"


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def resolved(schema):
    return definitions()[schema["$ref"].rpartition("/")[2]] | schema if "$ref" in schema else schema


def value_of(schema):
    schema = resolved(schema)
    kind = schema.get("type")
    if "enum" in schema:
        return f"one of {quoted(schema['enum'])}"
    if "expected" in schema:
        return schema["expected"]
    if isinstance(kind, list):
        return " or ".join(value_of(schema | {"type": each}) for each in kind)
    if kind == "array":
        return f"a list, each {value_of(schema['items'])}"
    if kind == "object":
        entries = schema.get("additionalProperties")
        return f"a map, each {value_of(entries)}" if entries else "the fields below"
    return PLAIN[kind]


def fields_of(schema, path):
    schema = resolved(schema)
    for name, field in schema.get("properties", {}).items():
        own = f"{path}.{name}".lstrip(".")
        required = "yes" if name in schema.get("required", ()) else ""
        yield f"`{own}`", required, value_of(field), field.get("description", "")
        yield from fields_of(field, own)
    for key, step in (("items", "[]"), ("additionalProperties", ".*")):
        if schema.get(key):
            yield from fields_of(schema[key], path + step)


def sources():
    blocks = [
        f"Every document has `apiVersion: {API_VERSION}`, `kind`, `metadata.name` and `spec`. These are the fields of\n"
        "`spec`, where `*` stands for a name of your choosing. An unknown or repeated key is an error.\n"
        "[The platform guide](platform.md) has examples, and [the tenants' guide](tenants.md) describes Components."
    ]
    for kind in KINDS:
        rows = fields_of(definitions()[kind], "")
        blocks += [f"## {kind}", table(("Field", "Required", "Value", "Meaning"), rows)]
    return page("Sources", "tools/gpuplane/load/shapes.yaml", *blocks)


def parameters_of(outline, parent, prefix=""):
    for name, parameter in outline.fields(parent).items():
        default = "required" if parameter.required else ""
        if parameter.default:
            default = quoted([parameter.default.strip('"')])
        yield f"`{prefix}{name}`", default, parameter.description
        step = ".*." if parameter.is_container else "."
        yield from parameters_of(outline, parameter, prefix + name + step)


def entry(definition, files, facts):
    facts |= {"Needs add-ons": quoted(definition.addons), "Deprecated": definition.deprecated}
    outline = Outline(files, definition.folder)
    rows = list(parameters_of(outline, outline.parameters))
    return [
        f"### {definition.name}",
        definition.description,
        "\n".join(f"- {label}: {value}" for label, value in facts.items() if value),
        table(("Parameter", "Default", "Meaning"), rows) if rows else "It has no parameters.",
    ]


def catalogue():
    loaded, findings = load_catalogue(FolderTree(PROJECT))
    assert not findings, findings
    blocks = [
        "A type's parameters go directly under a Component's `spec`, and `*` stands for a name of your choosing.\n"
        "[The tenants' guide](tenants.md) has examples.",
        "## Types",
    ]
    for kind in loaded.types.values():
        blocks += entry(kind, loaded.files, {"Lifecycle": kind.lifecycle, "Default priority": kind.priority})
    blocks.append("## Traits")
    for _, trait in sorted(loaded.traits.items()):
        facts = {
            "Applies to": quoted(trait.applies_to),
            "Conflicts with": quoted(trait.conflicts_with),
            "Needs a grant": "yes" if trait.needs_grant else "no",
        }
        blocks += entry(trait, loaded.files, facts)
    return page("Catalogue", "components/ and traits/", *blocks)


GENERATED = {"docs/sources.md": sources, "docs/catalogue.md": catalogue}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (PROJECT / path).write_text(generate(), "utf-8")
