"""Finds out why parameters do not meet a contract, field by field, in words that an author understands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from gpuplane.engines.cue import Contracts, Request
from gpuplane.engines.cue_outline import Outline
from gpuplane.model import rules
from gpuplane.model.findings import KeyPath, listing
from gpuplane.model.values import Json, describe, dig, dotted, map_scalars
from gpuplane.model.violations import (
    Violation,
    invalid_value,
    missing_field,
    unknown_field,
    without_misspelt,
    wrong_type,
)

Errors = list[tuple[KeyPath, str]]

_MISSING = ("field is required but not present", "incomplete value")
_BUILT_IN = ("conflicting values", "invalid value", "incompatible list")
"""How CUE's general messages start. Any other message, such as a contract's own, is shown as it is."""
_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "struct": "object", "list": "array"}
_BOUNDS = {">=": "at least", ">": "more than", "<=": "at most", "<": "less than", "!=": "other than"}


def diagnose(
    contracts: Contracts, files: Mapping[str, bytes], requests: Sequence[Request]
) -> list[list[Violation]]:
    """Returns the violations of each request that its contract refused. Every request gets at least one."""
    errors = _errors(contracts, requests)
    outlines = cache(lambda folder: Outline(files, folder))
    return [
        without_misspelt(list(_violations(found, value, outlines(folder))))
        or [Violation(rules.INVALID_VALUE, (), f"these parameters do not meet {folder}/schema.cue")]
        for (folder, value), found in zip(requests, errors, strict=True)
    ]


def _errors(contracts: Contracts, requests: Sequence[Request]) -> list[Errors]:
    """Collects all of CUE's errors for each request.

    CUE hides some errors behind others. So each field is first tried alone. Then the fields without errors are
    tried together, again and again, until no new error appears.
    """
    found: list[Errors] = [[] for _ in requests]
    fields = [(index, key) for index, (_, value) in enumerate(requests) for key in value]
    singles = [(requests[index][0], {key: requests[index][1][key]}) for index, key in fields]
    # An unquoted scalar is offered both typed and as text. CUE reports only why the text fails.
    typed = [(folder, map_scalars(value, lambda text: text.typed)) for folder, value in singles]
    alone = contracts.errors(singles + typed)
    for position, (index, key) in enumerate(fields):
        offered, as_typed = alone[position], alone[len(fields) + position]
        paths = {path for path, _ in offered}
        errors = offered + [error for error in as_typed if error[0] in paths and "out of bound" in error[1]]
        found[index] += [
            error for error in errors if error[0][:1] == (key,) and not error[1].startswith(_MISSING)
        ]
    pending = list(range(len(requests)))
    while pending:
        failed = {index: {path[:1] for path, _ in found[index]} for index in pending}
        rest = [
            (requests[index][0], {k: v for k, v in requests[index][1].items() if (k,) not in failed[index]})
            for index in pending
        ]
        results = contracts.errors(rest)
        if not any(results):
            break
        still_hidden = []
        for index, errors in zip(pending, results, strict=True):
            new = [error for error in errors if error[0][:1] not in failed[index]]
            found[index] += new
            if not errors or any(not message.startswith(_MISSING) for _, message in new):
                still_hidden.append(index)
        pending = still_hidden
    return found


def _violations(errors: Errors, value: Json, outline: Outline) -> Iterator[Violation]:
    by_path: dict[KeyPath, list[str]] = {}
    for path, message in errors:
        if "errors in empty disjunction" not in message:
            by_path.setdefault(path, []).append(message)
    parents = {path[:length] for path in by_path for length in range(len(path))}
    for path, messages in by_path.items():
        # Of the choices that a field offers, the one that is closest to what was written has the deepest error.
        if path not in parents:
            yield _violation(path, messages, dig(value, path), outline)


def _violation(path: KeyPath, messages: list[str], value: Any, outline: Outline) -> Violation:
    """Turns CUE's messages about one value into one violation."""
    about = outline.description_at(path)
    text = "\n".join(messages)
    if "field not allowed" in messages:
        if (known := outline.names_at(path[:-1])) or len(path) == 1:
            return unknown_field(path, known)
        message = f"{describe(path[-1])} cannot be a key of {dotted(path[:-1])}"
        return Violation(rules.INVALID_VALUE, path, message, about, on_key=True)
    if any(message.startswith(_MISSING) for message in messages):
        return missing_field(path, about)
    own = [message for message in messages if not message.startswith(_BUILT_IN)]
    if own and own[0].startswith("must be "):
        return invalid_value(path, own[0].removeprefix("must be "), value)
    if own:
        return Violation(rules.INVALID_VALUE, path, f"{dotted(path)}: {own[0]}" if path else own[0])
    if bound := re.search(r"out of bound (>=|<=|!=|>|<)(\S+)\)$", text, re.MULTILINE):
        return invalid_value(path, f"{_BOUNDS[bound[1]]} {bound[2]}", value, about)
    mismatches = re.findall(r"mismatched types (\S+) and (\S+)\)$", text, re.MULTILINE)
    if len(mismatches) == len(messages):
        names = (name for pair in mismatches for side in pair for name in side.strip("()").split("|"))
        if wanted := {_TYPES.get(name, name) for name in names} - _types_of(value):
            return wrong_type(path, wanted, value, about)
    conflicts = re.findall(r'^conflicting values "([^"]*)" and "([^"]*)"$', text, re.MULTILINE)
    if options := sorted({side for pair in conflicts for side in pair if side != value}):
        return invalid_value(path, f"one of {listing(options)}", value, about)
    violation = invalid_value(path, "", value, about or messages[-1])
    return replace(violation, message=f"{dotted(path)} cannot be {describe(value)}")


def _types_of(value: Any) -> set[str]:
    """Returns the JSON types that a value can be read as. An unquoted number is also text."""
    typed = getattr(value, "typed", value)
    names = {bool: "boolean", int: "integer", float: "number", dict: "object", list: "array", str: "string"}
    return {names.get(type(typed), "null")} | ({"string"} if isinstance(value, str) else set())
