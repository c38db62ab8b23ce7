"""Checks a batch of components, and the Hardware's `settings`, against the CUE contracts of types and traits."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from gpuplane.compile.diagnosis import diagnose
from gpuplane.engines import cue
from gpuplane.engines.limits import MOST_FAILING_TENANTS
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue, ComponentType, Definition
from gpuplane.model.components import Component, Contracted
from gpuplane.model.findings import Finding, Origin, guess, has_errors, listing, suggestion
from gpuplane.model.hardware import Hardware
from gpuplane.model.quantities import spelled
from gpuplane.model.values import Json
from gpuplane.model.violations import Violation

_PLATFORM_FIELDS = {
    "namespace": "it follows from the tenant and the environment",
    "labels": "cost labels follow from the tenant's folder",
    "annotations": "ask the platform team for a trait",
    "tolerations": "choose `hardware`, or a trait that the tenant is granted",
    "nodeSelector": "choose `hardware`",
    "affinity": "choose `hardware`",
    "nodeName": "choose `hardware`",
    "runtimeClass": "the platform team declares it under `pods` of a Hardware or Cluster",
    "runtimeClassName": "the platform team declares it under `pods` of a Hardware or Cluster",
    "serviceAccountName": "pods run as the tenant's service account, workload",
    "securityContext": "ask the platform team for a trait",
    "hostNetwork": "pods have no access to their host",
    "queue": "all of a tenant's work goes through its own queue",
    "queueName": "all of a tenant's work goes through its own queue",
    "suspend": "Kueue starts a run; `stopped: true` ends it",
}


def apply_contracts(
    components: Sequence[Component], catalogue: Catalogue
) -> tuple[list[Contracted], list[Finding]]:
    """Returns the valid components with their defaults filled in, and the findings on all components."""
    findings: list[Finding] = []
    parts: list[tuple[Component, Definition, Json]] = []
    refused = set()
    for component in components:
        own = list(_catalogue_findings(component, catalogue))
        findings += own
        traits = [trait for name, trait in catalogue.traits.items() if name in component.traits]
        if has_errors(own) or component.type not in catalogue.types or len(traits) < len(component.traits):
            refused.add(id(component))
        if component.type in catalogue.types:
            parts.append((component, catalogue.types[component.type], component.parameters))
        parts += [(component, trait, component.traits[trait.name]) for trait in traits]
    if not parts:
        return [], findings

    contracts = cue.Contracts(catalogue.files)
    results = contracts.complete([(definition.folder, value) for _, definition, value in parts])
    failed = [part for part, result in zip(parts, results, strict=True) if result is None]
    refused |= {id(component) for component, _, _ in failed}
    failed = [part for part in failed if part[1].folder not in contracts.broken]
    diagnoses = (
        diagnose(contracts, catalogue.files, [(part[1].folder, part[2]) for part in failed]) if failed else []
    )
    for folder, broken in contracts.broken.items():
        users = {component.tenant for component, definition, _ in parts if definition.folder == folder}
        findings += _does_not_compile(broken, folder, users)
    for (component, definition, _), violations in zip(failed, diagnoses, strict=True):
        if definition.folder not in contracts.broken:
            findings += [_finding(component, definition, violation, catalogue) for violation in violations]

    completed = {
        (id(part[0]), part[1].folder): result or {} for part, result in zip(parts, results, strict=True)
    }
    contracted = []
    for component in components:
        if id(component) not in refused:
            kind = catalogue.types[component.type].chosen_by(component.parameters)
            traits = [trait for name, trait in catalogue.traits.items() if name in component.traits]
            with_parameters = [(trait, completed[id(component), trait.folder]) for trait in traits]
            contracted.append(
                Contracted(component, kind, completed[id(component), kind.folder], with_parameters)
            )
    return contracted, findings


def check_hardware_settings(hardware: Iterable[Hardware], catalogue: Catalogue) -> list[Finding]:
    """Checks each Hardware that has `settings` against the `hardware/schema.cue` of every type and trait."""
    definitions: list[Definition] = [*catalogue.types.values(), *catalogue.traits.values()]
    folders = [f"{definition.folder}/hardware" for definition in definitions]
    folders = [folder for folder in folders if f"{folder}/schema.cue" in catalogue.files]
    parts = [(kind, (folder, _as_document(kind))) for kind in hardware if kind.settings for folder in folders]
    if not parts:
        return []
    contracts = cue.Contracts(catalogue.files)
    results = contracts.complete([request for _, request in parts])
    failed = [
        part
        for part, result in zip(parts, results, strict=True)
        if result is None and part[1][0] not in contracts.broken
    ]
    diagnoses = diagnose(contracts, catalogue.files, [request for _, request in failed]) if failed else []
    findings = list(map(_broken_contract, contracts.broken.values()))
    for (kind, (folder, _)), violations in zip(failed, diagnoses, strict=True):
        for violation in violations if folder not in contracts.broken else ():
            place = kind.origin.at(*(violation.path or ("spec", "settings")), on_key=violation.on_key)
            message = violation.message.replace("spec.settings", "settings", 1)
            findings.append(Finding(violation.rule, message, place, violation.help))
    return findings


def _as_document(hardware: Hardware) -> Json:
    """Returns the fields of a Hardware's document that a contract sees."""
    resources = spelled({name: hardware.node[name] for name in hardware.other_resources})
    return {"spec": {"node": {"resources": resources}, "settings": hardware.settings}}


def _broken_contract(broken: cue.BrokenSchema) -> Finding:
    message = f"this contract does not compile: {broken.message}"
    return Finding(rules.CATALOGUE, message, Origin(broken.file), span=broken.span)


def _does_not_compile(broken: cue.BrokenSchema, folder: str, users: Collection[str]) -> list[Finding]:
    """Reports a broken contract. It is compiled only once it is used, so its first users must not stop the others."""
    finding = _broken_contract(broken)
    if len(users) > MOST_FAILING_TENANTS or not broken.file.startswith(f"{folder}/"):
        return [finding]
    return [replace(finding, tenant=name, help=f"{name} uses it, and is held back") for name in sorted(users)]


def _catalogue_findings(component: Component, catalogue: Catalogue) -> Iterator[Finding]:
    """Checks that the type and traits exist and can be used together, and warns of deprecated ones."""
    kind = catalogue.types.get(component.type)
    if kind:
        kind = kind.chosen_by(component.parameters)
        yield from _deprecation(component, kind, component.at("type"))
    elif f"components/{component.type}" not in catalogue.broken:
        help = suggestion(component.type, catalogue.types, "the types are")
        message = f"there is no type {component.type}"
        yield component.finding(rules.UNKNOWN_TYPE, message, component.at("type"), help)
    names = list(component.traits)
    for index, name in enumerate(names):
        place = component.at_trait(name)
        if not (trait := catalogue.traits.get(name)):
            if f"traits/{name}" not in catalogue.broken:
                help = suggestion(name, catalogue.traits, "the traits are")
                yield component.finding(rules.UNKNOWN_TRAIT, f"there is no trait {name}", place, help)
            continue
        yield from _deprecation(component, trait, place)
        if kind and not trait.applies(kind):
            fitting = listing(other.name for other in catalogue.types.values() if trait.applies(other))
            message = f"trait {name} does not apply to type {kind.name}"
            yield component.finding(rules.TRAIT_MISMATCH, message, place, f"it applies to {fitting}")
        for other in filter(None, map(catalogue.traits.get, names[:index])):
            if name in other.conflicts_with or other.name in trait.conflicts_with:
                message = f"traits {other.name} and {name} cannot be used together"
                yield component.finding(rules.TRAIT_CONFLICT, message, place, "remove one of them")


def _deprecation(component: Component, definition: Definition, place: Origin) -> Iterator[Finding]:
    if definition.deprecated:
        message = f"{definition.name} is deprecated"
        yield component.finding(rules.DEPRECATED, message, place, definition.deprecated, "warning")
    given, at = _parameters_of(component, definition)
    for name, successor in definition.deprecated_parameters.items():
        if name in given:
            message = f"{name} of {definition.name} is deprecated"
            yield component.finding(rules.DEPRECATED, message, at(name, on_key=True), successor, "warning")


def _parameters_of(component: Component, definition: Definition) -> tuple[Json, Callable[..., Origin]]:
    """Returns the parameters that a component gives to its type or to a trait, and a function that locates one."""
    if isinstance(definition, ComponentType):
        return component.parameters, component.at
    return component.traits[definition.name], partial(component.at_trait, definition.name)


def _finding(
    component: Component, definition: Definition, violation: Violation, catalogue: Catalogue
) -> Finding:
    """Makes the finding for a violation of a contract, with better help for the usual unknown fields."""
    rule, message, help = violation.rule, violation.message, violation.help
    if not isinstance(definition, ComponentType):
        message = f"{definition.name}: {message}"
    elif rule == rules.UNKNOWN_FIELD and len(violation.path) == 1:
        field = str(violation.path[0])
        if field in _PLATFORM_FIELDS:
            rule, help = rules.PLATFORM_FIELD, _PLATFORM_FIELDS[field]
            message = f"the platform sets {field}, and a component cannot"
        elif field == "resources":
            help = "write gpus, cpu and memory directly under spec"
        elif field in catalogue.traits and catalogue.traits[field].applies(definition):
            help = f"{field} is a trait: list it under traits"
        elif not help.startswith("did"):
            help = guess(field, ("traits", "perEnv", "stopped")) or help
    _, at = _parameters_of(component, definition)
    return component.finding(rule, message, at(*violation.path, on_key=violation.on_key), help)
