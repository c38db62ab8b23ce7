"""Checks the policies themselves, and lists the rules that they define."""

import re
from dataclasses import dataclass

import yaml

from gpuplane.engines import opa
from gpuplane.engines.opa_source import Module
from gpuplane.gate.policy.files import (
    Policies,
    is_rule,
    plain_rule_id,
    plain_rules,
    policy_error,
    rego_errors,
)
from gpuplane.gate.policy.mistakes import find_mistakes
from gpuplane.model.findings import Finding
from gpuplane.model.rules import Rule
from gpuplane.model.values import dig

_WAIVABLE = "[[group, name] | data.rules[group][name].waivable == true]"
_METADATA = re.compile(r"^# METADATA[ \t\r]*\n((?:#.*\n)+)\s*package\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Inspection:
    findings: list[Finding]
    rules: dict[str, Rule]
    """The rules by id. They are reliable only if there are no findings."""


def inspect_policies(policies: Policies, *, with_opa: bool = True) -> Inspection:
    """Returns the errors in the policies, and their rules.

    Without OPA, it assumes that the policies compile, and reports no rule as waivable.
    """
    modules = policies.modules
    findings = find_mistakes(modules)
    waivable: list[list[str]] = []
    try:
        waivable = opa.query(policies.files, _WAIVABLE) if modules and with_opa else []
    except opa.RegoError as error:
        # Mistakes found in a module that OPA cannot read are unreliable, so only OPA's errors are kept for it.
        broken = rego_errors(error.problems, policies)
        readable = policies.files.keys() - {finding.origin.file for finding in broken}
        findings = broken + [finding for finding in findings if finding.origin.file in readable]
    rules: dict[str, Rule] = {}
    packages: dict[str, object] = {}
    for module in filter(is_rule, modules):
        rule = str(module.package[2]).replace("_", "-")
        if packages.setdefault(rule, module.package) != module.package:
            message = f"there is already a rule called {rule}, in {rules[rule].file}"
            findings.append(policy_error(module.file, message, "rename one of them", module.package_span))
        elif rule not in rules or not rules[rule].title:
            rules[rule] = _described(rule, module, list(module.package[1:]) in waivable)
    for module in modules:
        for rule in map(plain_rule_id, plain_rules(module)):
            rules.setdefault(rule, _described(rule, module, waivable=False))
    return Inspection([*policies.unreadable, *findings], dict(sorted(rules.items())))


def _described(name: str, module: Module, waivable: bool) -> Rule:
    """Returns a rule with the texts from its module's METADATA block."""
    block = _METADATA.search(module.text)
    try:
        metadata = yaml.load(re.sub(r"(?m)^#", "", block[1]), yaml.CSafeLoader) if block else None
    except (yaml.YAMLError, ValueError):  # OPA reports a block that is not valid
        metadata = None
    fields = metadata if isinstance(metadata, dict) else {}
    title, description = str(fields.get("title", "")), str(fields.get("description", ""))
    fix = str(dig(fields, ("custom", "fix"), ""))
    return Rule(name, "Policies", title, description, fix, "error", waivable, module.file)
