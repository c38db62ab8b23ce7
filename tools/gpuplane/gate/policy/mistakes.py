"""Finds mistakes in policies that compile, and with which conftest would pass while checking nothing."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from difflib import get_close_matches

from gpuplane.engines.opa_source import Head, Module, RefPath, overlap
from gpuplane.gate.policy.context_shape import DATA, Shape
from gpuplane.gate.policy.files import (
    CONFTEST_RULE,
    FOLDER,
    MAIN,
    RULE_GROUPS,
    is_rule,
    plain_rules,
    policy_error,
)
from gpuplane.gate.policy.other_inputs import find_other_inputs
from gpuplane.model.findings import Finding, suggestion

_MEANT_AS_VERDICT = re.compile(r"(?i:deny|violations?|warn(ings?)?)(?![a-z]).*|denies|denials?|allow")
_SET_OF_MESSAGES = re.compile(r"contains\s+(msg|message|sprintf)\b")
_PUBLISHED_EXCEPTION = re.compile(r"contains data\.gpuplane\.conftestRules if verdicts\.published\s*$", re.M)
_SET = re.compile(r"contains\b|:?=\s*(?!true\b|false\b)\S")


def find_mistakes(modules: Sequence[Module]) -> list[Finding]:
    """Finds misnamed rules, rules that nothing evaluates, and references to data that does not exist."""
    modules = [module for module in modules if module.package]
    findings = [
        *_misnamed(modules),
        *_never_evaluated(modules),
        *_missing_data(modules),
        *find_other_inputs(modules),
    ]
    if not (findings or any(is_rule(module) or plain_rules(module) for module in modules)):
        help = "restore policies/, or add a deny rule in package main"
        findings.append(policy_error(FOLDER, "there are no policy rules, so nothing would be checked", help))
    return findings


def _misnamed(modules: Sequence[Module]) -> Iterator[Finding]:
    """Finds rules whose name or form keeps their messages from being reported."""
    for module in (module for module in modules if module.package == MAIN):
        for head in module.heads:
            if head.name == "exception" and not _PUBLISHED_EXCEPTION.match(head.rest):
                message = "an exception turns a rule off, with no owner and no end date"
                help = "make the rule waivable, and write a Waiver"
                yield policy_error(module.file, message, help, head.span)
            elif CONFTEST_RULE.fullmatch(head.name):
                if not _SET.match(head.rest):
                    message = f"{head.name} is not a set of messages, so conftest would count it as a pass"
                    help = f"write `{head.name} contains msg if {{ … }}`"
                    yield policy_error(module.file, message, help, head.span)
            elif _meant_as_verdict(head) and not _used(module, head, modules):
                message = f"conftest ignores a rule called {head.name}"
                help = "call it deny, violation or warn, with an optional suffix as in deny_large_image"
                yield policy_error(module.file, message, help, head.span)
    for package in dict.fromkeys(module.package for module in modules if is_rule(module)):
        files = [module for module in modules if module.package == package]
        heads = [(module, head) for module in files for head in module.heads]
        help = 'write `findings contains {"msg": …} if { … }`'
        if not any(head.name == "findings" for _, head in heads):
            message = "this rule has no set called findings"
            yield policy_error(files[0].file, message, help, files[0].package_span)
            continue
        for module, head in heads:
            if head.name == "findings" and not head.rest.startswith("contains"):
                yield policy_error(module.file, "findings is not a set", help, head.span)
            elif head.name != "findings" and _meant_as_verdict(head) and not _used(module, head, modules):
                yield policy_error(module.file, f"{head.name} is never evaluated here", help, head.span)


def _meant_as_verdict(head: Head) -> bool:
    """Says whether a rule is a set of messages, or is named like `deny` or `findings`, even if it is misspelt."""
    if head.name.startswith("_"):
        return False
    near = get_close_matches(head.name.lower(), ["deny", "violation", "findings"], cutoff=0.75)
    return bool(near or _MEANT_AS_VERDICT.fullmatch(head.name) or _SET_OF_MESSAGES.match(head.rest))


def _used(module: Module, head: Head, modules: Sequence[Module]) -> bool:
    """Says whether something other than its own heads names a rule. If so, the rule is a building block of others."""
    for other in modules:
        if other.package == module.package:
            if other.mentions(head.name) > sum(own.name == head.name for own in other.heads):
                return True
        elif any(
            overlap(ref.path, (*module.package, head.name)) for ref in other.references if not ref.is_import
        ):
            return True
    return False


def _never_evaluated(modules: Sequence[Module]) -> Iterator[Finding]:
    """Finds rules in packages that package main does not reach."""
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
    unreached = [module for module in modules if is_rule(module) and module.package not in reached]
    if unreached:
        message = "nothing in package main evaluates the packages under rules"
        help = "restore policies/main.rego and policies/lib/"
        yield policy_error(unreached[0].file, message, help, unreached[0].package_span)
    for module in modules:
        evaluated = module.package in reached and module.package[0] != "rules"
        if module.package == MAIN or is_rule(module):
            continue
        verdicts = list(filter(_meant_as_verdict, module.heads))
        help = "use package main, rules.pods.NAME, rules.objects.NAME or rules.submitted.NAME"
        if verdicts and not evaluated:
            message = f"the rules of package {_dotted(module.package)} would never be evaluated"
            yield policy_error(module.file, message, help, module.package_span)
            continue
        for head in verdicts:
            if head.rest.startswith("contains") and not _used(module, head, modules):
                message = f"{head.name} in package {_dotted(module.package)} would never be evaluated"
                yield policy_error(module.file, message, help, head.span)


def _missing_data(modules: Sequence[Module]) -> Iterator[Finding]:
    """Finds references to paths under `data` that do not exist."""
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
                        help = suggestion(key, shape, "there are")
                        yield policy_error(module.file, message, help, reference.span)
                    break
                shape = shape[key if key is not None and key in shape else "*"]


def _known_data(modules: Sequence[Module]) -> dict[str, Shape]:
    """Returns the shape of all of `data`: what gpuplane gives, and the modules' own packages and rules."""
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
