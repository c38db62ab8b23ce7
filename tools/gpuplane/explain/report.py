"""What `explain` found, for people and for programs."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from gpuplane.explain.results import Ceiling, ComponentHelp, DefinitionHelp, Index, ParameterHelp, Value
from gpuplane.explain.schema_words import value_words
from gpuplane.model.findings import has_errors
from gpuplane.model.rules import Rule
from gpuplane.model.values import Json
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.spelling import camel_case
from gpuplane.write.terminal import counted, one_line, styled

Explanation = Index | DefinitionHelp | Rule | ComponentHelp
_WIDTH = 100
_WIDEST_COLUMN = 44


def explanation_data(found: Explanation) -> Json:
    data = {camel_case(key): value for key, value in asdict(found).items()}
    if isinstance(found, ComponentHelp):
        ceilings = [
            {"gpus": each.gpus, "trait": each.trait, "needsGrant": each.needs_grant}
            for each in found.ceilings
        ]
        data |= {"findings": records(found.findings), "ceilings": ceilings}
    return data


def explanation_text(found: Explanation, colour: bool) -> str:
    page = _Page(colour)
    if isinstance(found, Index):
        _index(page, found)
    elif isinstance(found, Rule):
        _rule(page, found)
    elif isinstance(found, DefinitionHelp):
        _definition(page, found)
    else:
        _component(page, found)
    return "\n".join(page.lines).strip("\n") + "\n"


class _Page:
    def __init__(self, colour: bool) -> None:
        self.colour = colour
        self.lines: list[str] = []

    def heading(self, text: str) -> None:
        self.lines += ["", styled(one_line(text), "strong", self.colour)]

    def prose(self, text: str, first: str = "  ") -> None:
        words, indent = one_line(" ".join(text.split())), " " * len(first)
        wrapper = textwrap.TextWrapper(_WIDTH, first, indent, break_long_words=False, break_on_hyphens=False)
        self.lines += wrapper.wrap(words) or [first.rstrip()]

    def terms(self, rows: Sequence[tuple[str, str]]) -> None:
        width = max((len(term) for term, _ in rows), default=0)
        for term, text in rows:
            self.prose(text, f"  {one_line(term):{width}}  ")

    def verbatim(self, text: str) -> None:
        self.lines += map(one_line, text.rstrip("\n").replace("\r\n", "\n").split("\n"))


def _index(page: _Page, index: Index) -> None:
    for title, entries in (("Types", index.types), ("Traits", index.traits)):
        page.heading(title)
        page.terms(list(entries.items()))
    page.heading("Rules")
    groups = groupby(index.rules, lambda rule: rule.group)
    page.terms([(group, ", ".join(rule.name for rule in rules)) for group, rules in groups])
    page.lines += [
        "",
        "More on each: gpuplane explain NAME. On a component: gpuplane explain TENANT/COMPONENT",
    ]


def _rule(page: _Page, rule: Rule) -> None:
    page.heading(f"{rule.name}: {rule.title}" if rule.title else rule.name)
    waiver = (
        "The platform team can lift it for a time, with a Waiver."
        if rule.waivable
        else "It cannot be waived."
    )
    rows = [
        ("Why", rule.reason),
        ("Fix", rule.fix or "Follow the help of the finding."),
        ("Waiver", "None is needed, because it only warns." if rule.severity == "warning" else waiver),
        ("Source", rule.file),
    ]
    page.terms([row for row in rows if row[1]])


def _definition(page: _Page, found: DefinitionHelp) -> None:
    page.heading(f"{found.name} (a {found.kind})")
    page.prose(found.description)
    if not found.only:
        page.lines.append("")
        page.terms(
            [
                (label, each if isinstance(each, str) else ", ".join(each))
                for label, each in found.facts.items()
            ]
        )
    page.heading("Parameters" if found.parameters else "It has no parameters.")
    # A type has many fields within fields, which would bury its own.
    brief = found.kind == "type" and not found.only
    for each in sorted(found.parameters, key=lambda each: brief and not each.required):
        if not (brief and "." in each.name):
            below = f"the fields of {found.name}.{each.name}" if brief else "the fields below"
            page.prose(_takes(each).replace("the fields below", below), f"  {one_line(each.name)}: ")
            deprecation = each.deprecated and f"Deprecated: {each.deprecated}"
            for text in filter(None, (each.description, deprecation)):
                page.prose(text, " " * 6)
    if found.example:
        page.heading("Example")
        page.verbatim(found.example)


def _takes(parameter: ParameterHelp) -> str:
    schema = parameter.schema
    default = f"; default {_shown(schema['default'])}" if "default" in schema else ""
    return value_words(schema) + ("; required" if parameter.required else default)


def _component(page: _Page, found: ComponentHelp) -> None:
    page.heading(f"{found.tenant}/{found.name} in {found.env}" + (f" ({found.type})" if found.type else ""))
    for sentence in _standing(found):
        page.prose(sentence)
    if found.findings:
        page.lines += ["", as_text(found.findings, page.colour).rstrip("\n")]
    if found.values:
        page.heading("Values")
        cells = [one_line(f"{each.name}: {_shown(each.value)}") for each in found.values]
        width = max((len(cell) for cell in cells if len(cell) <= _WIDEST_COLUMN), default=0)
        for cell, each in zip(cells, found.values, strict=True):
            page.lines.append(f"  {cell:{width}}  {styled(one_line(_source(each)), 'frame', page.colour)}")
    if place := found.placement:
        page.heading("Placement")
        rows = [("Cluster", place.cluster), ("Namespace", place.namespace)]
        if place.hardware:
            fewest, most = place.replicas
            replicas = counted(most, "replica") if fewest == most else f"{fewest} to {most} replicas"
            pods = (f"{replicas} of " if place.replicas != (1, 1) else "") + counted(place.pods, "pod")
            requests = ", ".join(f"{name} {amount}" for name, amount in place.requests.items())
            rows += [
                ("Hardware", place.hardware),
                ("Pods", pods),
                ("At least" if fewest < most else "In all", requests),
            ]
        page.terms(rows)
    if found.ceilings:
        page.heading("The most that it could ask for, with all else as it is")
        page.terms(list(map(_ceiling, found.ceilings)))
    for path, text in found.manifests.items():
        page.heading(f"{found.env}/{path}")
        page.verbatim(text)


def _standing(found: ComponentHelp) -> Iterator[str]:
    others = f" It is also in {', '.join(found.other_envs)}: add --env." if found.other_envs else ""
    yield f"Declared in {found.file}.{others}"
    if found.stopped:
        yield "It is stopped, so nothing is rendered."
    elif has_errors(found.findings):
        yield f"The gate refuses it: {tally(found.findings)}."
    else:
        yield "The gate passes it."
    if found.run and found.run == found.published_run:
        yield (
            f"It is published as the run {found.run}, which stays as it is until its source changes. "
            "The manifests below have the defaults of that time."
        )
    elif found.run:
        replaced = f", and will end the published run {found.published_run}" if found.published_run else ""
        yield f"It is not published as it stands. It will be the run {found.run}{replaced}."
    elif found.published_run:
        yield f"The run {found.published_run} is still published."


def _source(value: Value) -> str:
    place = f"{value.file}:{value.line}" if value.line else value.file
    return ", ".join(filter(None, (place, value.reason) if value.line else (value.reason, place)))


def _ceiling(ceiling: Ceiling) -> tuple[str, str]:
    most = "no number of GPUs passes" if ceiling.gpus is None else f"gpus: {ceiling.gpus}"
    grant = ", once the tenant is granted that trait" if ceiling.needs_grant and ceiling.gpus else ""
    return f"With {ceiling.trait}" if ceiling.trait else "On its guarantee", most + grant


def _shown(value: Any) -> str:
    is_bare = isinstance(value, str) and value.isprintable() and value
    return value if is_bare else json.dumps(value, ensure_ascii=False)
