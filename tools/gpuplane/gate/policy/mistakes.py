"""Mistakes that compile, and with which conftest would pass while checking nothing."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from difflib import get_close_matches

from gpuplane.engines.opa_source import Module, RefPath, overlap
from gpuplane.gate.policy.context_shape import DATA, Shape
from gpuplane.gate.policy.files import AGGREGATES, CONFTEST_RULE, FOLDER, MAIN, fault
from gpuplane.model.findings import Finding, suggestion

RULE_GROUPS = ("objects", "pods")

_MEANT_AS_VERDICT = re.compile(r"(?i:deny|violations?|warn(ings?)?)(?![a-z]).*|denies|denials?")
_SET = re.compile(r"contains\b|:?=\s*(?!true\b|false\b)\S")


def is_rule(module: Module) -> bool:
    return len(module.package) == 3 and module.package[0] == "rules" and module.package[1] in RULE_GROUPS


def outline_faults(modules: Sequence[Module]) -> list[Finding]:
    modules = [module for module in modules if module.package]
    findings = [*_misnamed(modules), *_never_evaluated(modules), *_missing_data(modules)]
    own = {head.name for module in modules if module.package == MAIN for head in module.heads} - AGGREGATES
    if not (findings or any(map(is_rule, modules)) or any(map(CONFTEST_RULE.fullmatch, own))):
        help = "restore policies/, or add a deny rule in package main"
        findings.append(fault(FOLDER, "there are no policy rules, so nothing would be checked", help))
    return findings


def _misnamed(modules: Sequence[Module]) -> Iterator[Finding]:
    main = [module for module in modules if module.package == MAIN]
    for module in main:
        for head in module.heads:
            if head.name == "exception":
                message = "an exception silences a rule with no owner and no end"
                yield fault(module.file, message, "make the rule waivable, and write a Waiver", head.span)
            elif CONFTEST_RULE.fullmatch(head.name):
                if not _SET.match(head.rest):
                    message = f"{head.name} is not a set of messages, so conftest would count it as a pass"
                    yield fault(
                        module.file, message, f"write `{head.name} contains msg if {{ … }}`", head.span
                    )
            elif _meant_as_verdict(head.name) and not _used(head.name, modules):
                message = f"conftest ignores a rule called {head.name}"
                help = "call it deny, violation or warn, with an optional suffix as in deny_large_image"
                yield fault(module.file, message, help, head.span)
    for package in dict.fromkeys(module.package for module in modules if is_rule(module)):
        files = [module for module in modules if module.package == package]
        heads = [(module, head) for module in files for head in module.heads]
        help = 'write `findings contains {"msg": …} if { … }`'
        if not any(head.name == "findings" for _, head in heads):
            yield fault(files[0].file, "this rule has no set called findings", help, files[0].package_span)
            continue
        for module, head in heads:
            if head.name == "findings" and not head.rest.startswith("contains"):
                yield fault(module.file, "findings is not a set", help, head.span)
            elif head.name != "findings" and _meant_as_verdict(head.name) and not _used(head.name, modules):
                yield fault(module.file, f"{head.name} is never evaluated here", help, head.span)


def _meant_as_verdict(name: str) -> bool:
    near = get_close_matches(name.lower(), ["deny", "violation", "findings"], cutoff=0.75)
    return not name.startswith("_") and bool(near or _MEANT_AS_VERDICT.fullmatch(name))


def _used(name: str, modules: Sequence[Module]) -> bool:
    """Whether a rule is a helper: something other than its own heads names it."""
    return any(module.mentions(name) > sum(head.name == name for head in module.heads) for module in modules)


def _never_evaluated(modules: Sequence[Module]) -> Iterator[Finding]:
    reached: set[RefPath] = {MAIN}
    packages = {module.package for module in modules}
    waiting: list[RefPath] = [MAIN]
    while waiting:
        current = waiting.pop()
        paths = {ref.path for module in modules if module.package == current for ref in module.references}
        for package in packages - reached:
            if any(overlap(path, package) for path in paths):
                reached.add(package)
                waiting.append(package)
    stranded = [module for module in modules if is_rule(module) and module.package not in reached]
    if stranded:
        message = "nothing in package main evaluates the packages under rules"
        help = "restore policies/main.rego and policies/lib/"
        yield fault(stranded[0].file, message, help, stranded[0].package_span)
    for module in modules:
        evaluated = module.package in reached and module.package[0] != "rules"
        if not (evaluated or is_rule(module)) and any(_meant_as_verdict(head.name) for head in module.heads):
            message = f"the rules of package {_dotted(module.package)} would never be evaluated"
            help = "use package main, rules.pods.NAME or rules.objects.NAME"
            yield fault(module.file, message, help, module.package_span)


def _missing_data(modules: Sequence[Module]) -> Iterator[Finding]:
    known = _known_data(modules)
    for module in modules:
        reported = set()
        for reference in module.references:
            shape: Shape = known
            for depth, key in enumerate(reference.path):
                if shape is None or (key is None and "*" not in shape):
                    break
                if key is not None and key not in shape and "*" not in shape:
                    name = f"data.{_dotted(reference.path[: depth + 1])}"
                    if name not in reported:
                        reported.add(name)
                        message = f"{name} does not exist, so whatever reads it would never fire"
                        yield fault(module.file, message, suggestion(key, shape, "there are"), reference.span)
                    break
                shape = shape[key if key is not None and key in shape else "*"]


def _known_data(modules: Sequence[Module]) -> dict[str, Shape]:
    known = deepcopy(DATA)
    known["rules"] = {group: {} for group in RULE_GROUPS}
    for module in modules:
        node = known
        for key in module.package:
            below = node.get(str(key)) or {}
            node[str(key)] = below
            node = below
        for head in module.heads:
            node.setdefault(head.name, None)
    return known


def _dotted(path: RefPath) -> str:
    return ".".join(key or "_" for key in path)
