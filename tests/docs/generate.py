"""The docs that are derived from schemas. `make docs` writes them."""

from itertools import groupby

from gpuplane.authoring.editors import editor_files
from gpuplane.engines.cue_outline import Outline
from gpuplane.explain.schema_words import value_words
from gpuplane.explain.topics import facts_of
from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.folder import FolderTree
from gpuplane.load.shapes import API_VERSION, definitions, inlined
from gpuplane.load.source_kinds import SOURCE_KINDS
from gpuplane.model.devices import GPU_VARIABLES
from gpuplane.model.platform_kinds import PLATFORM_KINDS
from gpuplane.model.rules import OWN_RULES
from gpuplane.write.files import write_files
from tests.docs.pages import PROJECT, read
from tests.docs.reference import command_blocks

KINDS = [kind for kind in SOURCE_KINDS if kind != "Component"]


def page(title, source, *blocks):
    note = f"<!-- Written by `make docs` from {source}. -->"
    return "\n\n".join([note, f"# {title}", *blocks]) + "\n"


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def fields_of(schema, path):
    schema = inlined(schema)
    for name, field in schema.get("properties", {}).items():
        own = f"{path}.{name}".lstrip(".")
        required = "yes" if name in schema.get("required", ()) else ""
        yield f"`{own}`", required, value_words(field), field.get("description", "")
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


def parameters_of(outline):
    for name, parameter in outline.walk():
        default = "required" if parameter.required else ""
        if parameter.default:
            default = quoted([parameter.default.strip('"')])
        yield f"`{name}`", default, parameter.description


def entry(definition, loaded):
    facts = facts_of(definition, loaded).items()
    rows = list(parameters_of(Outline(loaded.files, definition.folder)))
    return [
        f"### {definition.name}",
        definition.description,
        "\n".join(f"- {label}: {each if isinstance(each, str) else quoted(each)}" for label, each in facts),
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
        blocks += entry(kind, loaded)
    blocks.append("## Traits")
    for _, trait in sorted(loaded.traits.items()):
        blocks += entry(trait, loaded)
    return page("Catalogue", "components/ and traits/", *blocks)


def reference():
    """The sections between its commands and its rules are written by hand."""
    text = read("docs/reference.md")
    blocks = [
        "# Reference",
        "[Commands](#commands), [exit status](#exit-status), [formats](#formats),\n"
        "[environment variables](#environment-variables), [names](#names), [labels](#labels), [limits](#limits) and\n"
        "[rules](#rules).",
        "## Commands",
        "<!-- This section is written by `make docs` from tools/gpuplane/cli/. -->",
        *command_blocks(table),
        text[text.index("## Exit status\n") : text.index("\n## Rules\n")] + "\n## Rules",
        "<!-- From here on, written by `make docs` from tools/gpuplane/model/rules/. -->",
        "These are gpuplane's own, and cannot be waived. [Policies](policies.md) has those written in Rego.\n"
        "`gpuplane explain RULE` gives the reason and the fix of either.",
    ]
    for group, rules in groupby(OWN_RULES.values(), lambda rule: rule.group):
        rows = [
            (quoted([rule.name]), rule.title + " (a warning)" * (rule.severity == "warning"))
            for rule in rules
        ]
        blocks += [f"### {group}", table(("Rule", "Finds"), rows)]
    return "\n\n".join(blocks) + "\n"


def rego_tables():
    """The tables that both the compiler and the policies need. Each is written once, in Python."""
    tables = {
        "gpu_variables": ("The variables by which a container picks its own GPUs.", GPU_VARIABLES),
        "platform_kinds": ("The kinds that gpuplane renders by itself.", PLATFORM_KINDS),
    }
    text = "# METADATA\n# description: Tables from gpuplane's compiler, generated for the rules.\npackage lib.tables\n"
    for name, (comment, names) in tables.items():
        text += f"\n# {comment}\n{name} := {{\n" + "".join(f'\t"{name}",\n' for name in sorted(names)) + "}\n"
    return text


GENERATED = {
    "policies/lib/tables.rego": rego_tables,
    "docs/sources.md": sources,
    "docs/catalogue.md": catalogue,
    "docs/reference.md": reference,
}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (PROJECT / path).write_text(generate(), "utf-8")
    write_files(PROJECT, editor_files(PROJECT)[0])
