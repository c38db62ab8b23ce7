"""Evaluates the repository's Rego policies on rendered objects, with the OPA program or an OPA server."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpuplane.engines import opa
from gpuplane.gate.policy.files import (
    AGGREGATES,
    FOLDER,
    Policies,
    main_rules,
    plain_rule_id,
    policy_error,
    rego_errors,
)
from gpuplane.gate.policy.inspection import inspect_policies
from gpuplane.gate.policy.overrun import PRINT_POSITION
from gpuplane.model.findings import Finding, KeyPath
from gpuplane.model.rules import RuleId, Severity

# Does for a list of objects what conftest does for one. Only objects with a verdict appear in the result.
_DRIVER = """package gpuplane_driver

results := [[number, index, outputs] |
	some number, policy_input in input
	found := _checked with input as policy_input with data.gpuplane as policy_input.context
	some [index, outputs] in found
]

_checked := [[index, outputs] |
	some index, item in input.objects
	POSITION
	outputs := _outputs with input as item FILE
	outputs != []
]

_outputs := [[name, value, _published] |
	some name in NAMES
	value := data.main[name]
	value != set()
]

default _published := false

_published if data.lib.verdicts.published
"""


@dataclass(frozen=True, slots=True)
class PolicyInput:
    """The objects of one environment, with the context in which they are checked."""

    context: dict[str, Any]
    """The value of `data.gpuplane`."""
    objects: list[dict[str, Any]]
    files: Sequence[str] = ()
    """The path to which each object is rendered, for policies that read `data.conftest.file`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """One message of one rule about one object."""

    input_index: int
    object_index: int
    rule: RuleId
    severity: Severity
    message: str
    help: str = ""
    field: str | None = None
    """The key of the Component's or Tenant's spec that its author can change."""
    value: str | None = None
    """A key or scalar that the author probably typed."""
    path: KeyPath | None = None
    """The keys and indexes that lead to the fault in the object."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    verdicts: list[Verdict]
    findings: list[Finding]
    """Errors in the policies themselves. If there are any, the verdicts are incomplete. One object can cause them."""


def evaluate(policies: Policies, inputs: Sequence[PolicyInput], opa_url: str | None = None) -> Evaluation:
    """Returns the verdicts on all objects. Only `inspect_policies` finds rules that are never evaluated."""
    if not (names := main_rules(policies)):
        return Evaluation([], inspect_policies(policies).findings)
    try:
        results = _results(policies, names, inputs, opa_url)
    except opa.RegoError as error:
        return Evaluation([], rego_errors(error.problems, policies))
    verdicts, malformed = [], set()
    for number, index, outputs in results:
        for name, value, published in outputs:
            for item in value if isinstance(value, list) else [None]:
                fields = item if isinstance(item, dict) else {"msg": item}
                if isinstance(fields.get("msg"), str):
                    verdicts.append(_verdict(number, index, name, fields, published))
                else:
                    malformed.add(_rule_id(name, fields))
    return Evaluation(verdicts, _without_message(sorted(malformed), policies))


def _results(policies: Policies, names: list[str], inputs: Sequence[PolicyInput], opa_url: str | None) -> Any:
    """Runs the driver for the rules with these names, and returns its `results`."""
    reads_file = any(module.may_read(("conftest",)) for module in policies.modules)
    file = "with data.conftest.file as input.files[index]" if reads_file else ""
    driver = _DRIVER.replace("NAMES", json.dumps(names)).replace("FILE", file)
    driver = driver.replace("POSITION", PRINT_POSITION if opa_url is None else "", 1)
    modules = {**policies.files, "driver.rego": driver}
    document = [
        {
            "number": number,
            "context": item.context,
            "objects": item.objects,
            "files": _files(item) if reads_file else [],
        }
        for number, item in enumerate(inputs)
    ]
    if opa_url is None:
        return opa.query(modules, "data.gpuplane_driver.results", document)

    # Imported here because the client is slow to import.
    from gpuplane.engines.opa_server import query_server

    # A server withholds no built-in function, so only what compiles here is sent to it.
    opa.query(modules, "true")
    return query_server(opa_url, modules, "gpuplane_driver", "results", document)


def _files(policy_input: PolicyInput) -> list[dict[str, str]]:
    """Returns `data.conftest.file` for each object."""
    paths = policy_input.files or [
        f"{body.get('kind', 'object')}.yaml".lower() for body in policy_input.objects
    ]
    if len(paths) != len(policy_input.objects):
        raise ValueError("a PolicyInput needs one file for each object")
    return [{"dir": folder, "name": name} for folder, _, name in (path.rpartition("/") for path in paths)]


def _rule_id(name: str, fields: dict[str, Any]) -> RuleId:
    return RuleId(str(fields["rule"]) if name in AGGREGATES and "rule" in fields else plain_rule_id(name))


def _verdict(number: int, index: int, name: str, fields: dict[str, Any], published: bool) -> Verdict:
    severity: Severity = "warning" if published or name.startswith("warn") else "error"
    help, field, value = (str(fields[key]) if fields.get(key) else None for key in ("help", "field", "value"))
    steps = fields.get("path")
    # An ordinary conftest rule may use this key for something else, such as a file's name.
    path = (
        tuple(steps) if isinstance(steps, list) and all(type(step) in (str, int) for step in steps) else None
    )
    rule = _rule_id(name, fields)
    return Verdict(number, index, rule, severity, fields["msg"], help or "", field, value, path)


def _without_message(rules: Sequence[str], policies: Policies) -> list[Finding]:
    """Makes a finding for each of these rules, whose results had no message."""
    known = inspect_policies(policies).rules if rules else {}
    help = 'a rule is a set of strings, or of objects with a string "msg"'
    return [
        policy_error(known[rule].file if rule in known else FOLDER, f"the rule {rule} gave no message", help)
        for rule in rules
    ]
