"""Words the ways in which a value can fail a schema, the same for JSON Schema and for CUE."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gpuplane.model import rules
from gpuplane.model.findings import KeyPath, suggestion
from gpuplane.model.rules import RuleId
from gpuplane.model.values import describe, dotted

TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a map",
    "array": "a list",
}


@dataclass(frozen=True)
class Violation:
    rule: RuleId
    path: KeyPath
    message: str
    help: str = ""
    on_key: bool = False


def unknown_field(path: KeyPath, known: Iterable[str]) -> Violation:
    names = list(known)
    within = f" in {dotted(path[:-1])}" if path[:-1] else ""
    help = suggestion(str(path[-1]), names, "the fields are") if names else ""
    return Violation(rules.UNKNOWN_FIELD, path, f"there is no field {path[-1]}{within}", help, on_key=True)


def missing_field(path: KeyPath, help: str = "") -> Violation:
    return Violation(rules.MISSING_FIELD, path, f"{dotted(path)} is missing", help)


def invalid_value(path: KeyPath, expected: str, value: Any, help: str = "") -> Violation:
    message = f"{dotted(path) or 'this'} must be {expected}, not {describe(value)}"
    return Violation(rules.INVALID_VALUE, path, message, help)


def wrong_type(path: KeyPath, types: Iterable[str], value: Any, help: str = "") -> Violation:
    """Makes the violation for a value of the wrong type, with help for the usual mistakes in YAML."""
    wanted = [name for name in TYPE_WORDS if name in set(types)]
    if type(value) is str and value.isdigit() and "integer" in wanted:
        help = "write it without quotes or leading zeros"
        if path and str(path[-1]).lower().endswith("mode") and re.fullmatch("0[0-7]{1,4}", value):
            help = f"write this octal number in decimal, as {int(value, 8)}"
    elif wanted == ["string"] and isinstance(value, int | float):
        help = "put it in quotes"
    elif "string" in wanted and (value is None or isinstance(value, dict)) and "object" not in wanted:
        help = 'if it is meant as text, quote it: "" is empty text'
    elif isinstance(value, str) and wanted == ["array"]:
        help = "put each item in the list separately, as in [a, b]"
    return invalid_value(path, " or ".join(TYPE_WORDS[name] for name in wanted), value, help)


def without_misspelt(violations: list[Violation]) -> list[Violation]:
    """Drops "missing field" where "unknown field" already suggests that name. A misspelling is one problem."""
    guessed = {(found.path[:-1], found.help) for found in violations if found.rule == rules.UNKNOWN_FIELD}
    return [
        violation
        for violation in violations
        if violation.rule != rules.MISSING_FIELD
        or (violation.path[:-1], f"did you mean {violation.path[-1]}?") not in guessed
    ]
