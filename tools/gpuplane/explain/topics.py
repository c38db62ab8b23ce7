"""Explains types, traits and rules. `components.py` explains components."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from gpuplane.engines.cue_outline import Outline
from gpuplane.engines.cue_schema import schema_of
from gpuplane.explain.results import DefinitionHelp, Index, ParameterHelp
from gpuplane.gate.policy.files import read_policies
from gpuplane.gate.policy.inspection import inspect_policies
from gpuplane.load.catalogue import load_catalogue, read_examples
from gpuplane.load.folder import FolderTree
from gpuplane.load.shipped import shipped_tree
from gpuplane.model.catalogue import Catalogue, ComponentType, Trait
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import guess, listing, suggestion
from gpuplane.model.rules import OWN_RULES, Rule
from gpuplane.model.tree import SourceTree, tenant_folders
from gpuplane.workspace.lookup import as_component


def explain(root: Path | None, topic: str | None) -> Index | DefinitionHelp | Rule:
    """Explains a type, trait, parameter or rule. Without a topic, it lists them.

    Outside a repository, it explains the catalogue and the policies that come with gpuplane.
    """
    tree = FolderTree(root) if root else shipped_tree()
    catalogue, findings = load_catalogue(tree)
    definitions: dict[str, ComponentType | Trait] = {**catalogue.traits, **catalogue.types}
    if topic is None:
        types = {name: kind.description for name, kind in sorted(catalogue.types.items())}
        traits = {name: trait.description for name, trait in sorted(catalogue.traits.items())}
        return Index(types, traits, [*OWN_RULES.values(), *policy_rules(tree).values()])
    name, _, parameter = topic.partition(".")
    if name in definitions:
        return _definition(tree, catalogue, definitions[name], parameter or None)
    for finding in findings:
        if finding.origin.file.startswith((f"components/{name}/", f"traits/{name}/")):
            raise RefusalError(f"{finding.origin.file}: {finding.message}. Run gpuplane check.")
    if topic in OWN_RULES:
        return OWN_RULES[topic]
    if topic in (policies := policy_rules(tree)):
        return policies[topic]
    if root and topic in tenant_folders(tree):
        raise UsageError(f"{topic} is a tenant. Name one of its components, as in {topic}/NAME.")
    hint = (
        as_component(tree, topic)
        or _as_parameter(catalogue, topic)
        or guess(name, [*definitions, *OWN_RULES, *policies])
        or "gpuplane explain lists them"
    )
    raise UsageError(f"there is no type, trait or rule {topic}; {hint}")


def _as_parameter(catalogue: Catalogue, name: str) -> str | None:
    """Returns a hint if the name is a parameter of some types or traits."""
    definitions = (*catalogue.types.values(), *catalogue.traits.values())
    having = [entry for entry in definitions if name in Outline(catalogue.files, entry.folder).names_at(())]
    choices = listing((f"{entry.name}.{name}" for entry in having), 4)
    return f"name the parameter with its type or trait: {choices}" if having else None


def policy_rules(tree: SourceTree) -> dict[str, Rule]:
    """Returns the rules that are written in Rego, by name. Raises RefusalError if a policy has a finding."""
    inspection = inspect_policies(read_policies(tree))
    if inspection.findings:
        finding = inspection.findings[0]
        raise RefusalError(f"{finding.origin.file}: {finding.message}. Run gpuplane check.")
    return inspection.rules


def facts_of(definition: ComponentType | Trait, catalogue: Catalogue) -> dict[str, str | Sequence[str]]:
    """Returns what a type or trait needs and works with, by label. Each value is text or a list of names."""
    facts: dict[str, str | Sequence[str] | None]
    if isinstance(definition, ComponentType):
        facts = {"Lifecycle": definition.lifecycle, "Default priority": definition.priority}
        traits = [name for name, trait in catalogue.traits.items() if trait.applies(definition)]
        facts["Takes the traits"] = sorted(traits)
    else:
        types = [name for name, kind in catalogue.types.items() if definition.applies(kind)]
        facts = {"Applies to": types, "Conflicts with": definition.conflicts_with}
    facts |= {
        "Needs a grant": "yes" if definition.needs_grant else "no",
        "Needs add-ons": definition.addons,
        "Deprecated": definition.deprecated,
    }
    return {label: value for label, value in facts.items() if value}


def _definition(
    tree: SourceTree, catalogue: Catalogue, definition: ComponentType | Trait, only: str | None
) -> DefinitionHelp:
    every = dict(Outline(catalogue.files, definition.folder).walk())
    plain = {name: name.replace(".*", "") for name in every}
    wanted = only and only.replace(".*", "")
    if wanted and wanted not in plain.values():
        help = suggestion(wanted, plain.values(), "it has")
        raise UsageError(f"{definition.name} has no parameter {only}; {help}")
    deprecated = definition.deprecated_parameters
    parameters = [
        ParameterHelp(name, field.required, field.description, schema_of(field), deprecated.get(name))
        for name, field in every.items()
        if not wanted or f"{plain[name]}.".startswith(f"{wanted}.")
    ]
    kind: Literal["type", "trait"] = "type" if isinstance(definition, ComponentType) else "trait"
    example = _example(tree, definition.folder, wanted and wanted.rpartition(".")[2])
    facts = facts_of(definition, catalogue)
    return DefinitionHelp(definition.name, kind, definition.description, facts, parameters, example, only)


def _example(tree: SourceTree, folder: str, field: str | None) -> str | None:
    """Returns the shortest example that passes the gate and sets this field."""
    texts = read_examples(tree, folder).values()
    return min((text for text in texts if not field or f"{field}:" in text), key=len, default=None)
