"""Whether the policies can be trusted to judge anything, and which rules they hold."""

import re
from dataclasses import dataclass

import yaml

from gpuplane.engines import opa
from gpuplane.engines.opa_source import Module
from gpuplane.gate.policy.files import (
    AGGREGATES,
    CONFTEST_RULE,
    MAIN,
    Policies,
    fault,
    faults_of,
    plain_rule_id,
)
from gpuplane.gate.policy.mistakes import is_rule, outline_faults
from gpuplane.model.findings import Finding
from gpuplane.model.values import dig

_WAIVABLE = "[[group, name] | data.rules[group][name].waivable == true]"
_METADATA = re.compile(r"^# METADATA[ \t\r]*\n((?:#.*\n)+)\s*package\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class RuleInfo:
    title: str
    description: str
    waivable: bool
    file: str
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Inspection:
    findings: list[Finding]
    rules: dict[str, RuleInfo]
    """By id. To be relied on only if there are no findings."""


def inspect_policies(policies: Policies, *, with_opa: bool = True) -> Inspection:
    """Without OPA, it takes for granted that the policies compile, and knows no rule to be waivable."""
    modules = policies.modules
    findings = outline_faults(modules)
    waivable: list[list[str]] = []
    try:
        waivable = opa.query(policies.files, _WAIVABLE) if modules and with_opa else []
    except opa.RegoError as error:
        # The outline of a module that OPA cannot read says little.
        broken = faults_of(error.problems, policies)
        files = {finding.origin.file for finding in broken}
        findings = broken + [each for each in findings if each.origin.file in policies.files.keys() - files]
    rules: dict[str, RuleInfo] = {}
    packages: dict[str, object] = {}
    for module in filter(is_rule, modules):
        rule = str(module.package[2]).replace("_", "-")
        if packages.setdefault(rule, module.package) != module.package:
            message = f"there is already a rule called {rule}, in {rules[rule].file}"
            findings.append(fault(module.file, message, "rename one of them", module.package_span))
        elif rule not in rules or not rules[rule].title:
            rules[rule] = _described(module, list(module.package[1:]) in waivable)
    for module in modules:
        for head in module.heads if module.package == MAIN else ():
            if CONFTEST_RULE.fullmatch(head.name) and head.name not in AGGREGATES:
                rules.setdefault(plain_rule_id(head.name), _described(module, waivable=False))
    return Inspection([*policies.unreadable, *findings], dict(sorted(rules.items())))


def _described(module: Module, waivable: bool) -> RuleInfo:
    block = _METADATA.search(module.text)
    try:
        metadata = yaml.load(re.sub(r"(?m)^#", "", block[1]), yaml.CSafeLoader) if block else None
    except (yaml.YAMLError, ValueError):  # OPA reports a block that is not valid
        metadata = None
    fields = metadata if isinstance(metadata, dict) else {}
    title, description = str(fields.get("title", "")), str(fields.get("description", ""))
    return RuleInfo(title, description, waivable, module.file, str(dig(fields, ("custom", "fix"), "")))
