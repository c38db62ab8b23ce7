"""What a rule is, and the list of those that are defined."""

from dataclasses import dataclass
from typing import Literal, NewType

RuleId = NewType("RuleId", str)
Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Rule:
    """What `explain`, the portal and the reference say about a rule. Its texts may have Markdown code spans."""

    name: str
    group: str
    title: str
    reason: str
    fix: str
    severity: Severity = "error"
    waivable: bool = False
    file: str = ""
    """Set for a rule that is written in Rego."""


OWN_RULES: dict[str, Rule] = {}
"""All rules, by id and in the order of their definition."""


def define(group: str, name: str, title: str, *, why: str, fix: str, warns: bool = False) -> RuleId:
    """Adds a rule to OWN_RULES. `warns` marks one that is never an error."""
    OWN_RULES[name] = Rule(name, group, title, why, fix, "warning" if warns else "error")
    return RuleId(name)
