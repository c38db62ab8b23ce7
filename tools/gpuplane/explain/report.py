"""Formats what `explain` found, as text for people and as JSON for programs."""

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
_MORE = "More on each: gpuplane explain NAME. On a component: gpuplane explain TENANT/COMPONENT"
_WIDTH = 100
_WIDEST_COLUMN = 44


def explanation_data(found: Explanation) -> Json:
    data = asdict(found, dict_factory=lambda fields: {camel_case(name): value for name, value in fields})
    return data | ({"findings": records(found.findings)} if isinstance(found, ComponentHelp) else {})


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
    """Collects the lines of one explanation."""

    def __init__(self, colour: bool) -> None:
        self.colour = colour
        self.lines: list[str] = []

    def heading(self, text: str) -> None:
        self.lines += ["", styled(one_line(text), "strong", self.colour)]

    def prose(self, text: str, first: str = "  ") -> None:
        """Adds wrapped text. `first` starts its first line, and the other lines are indented as far."""
        words, indent = one_line(" ".join(text.split())), " " * len(first)
        wrapper = textwrap.TextWrapper(_WIDTH, first, indent, break_long_words=False, break_on_hyphens=False)
        self.lines += wrapper.wrap(words) or [first.rstrip()]

    def terms(self, rows: Sequence[tuple[str, str]]) -> None:
        """Adds two columns: terms, and the text of each."""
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
    page.lines += ["", _MORE]


def _rule(page: _Page, rule: Rule) -> None:
    page.heading(f"{rule.name}: {rule.title}" if rule.title else rule.name)
    how_to_waive = "The platform team can allow an exception until a date, with a Waiver."
    waiver = how_to_waive if rule.waivable else "It cannot be waived."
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
        facts = found.facts.items()
        page.terms([(label, fact if isinstance(fact, str) else ", ".join(fact)) for label, fact in facts])
    page.heading("Parameters" if found.parameters else "It has no parameters.")
    # For a whole type, nested fields are left out: there are so many that they would hide the top-level ones.
    brief = found.kind == "type" and not found.only
    for parameter in sorted(found.parameters, key=lambda parameter: brief and not parameter.required):
        if not (brief and "." in parameter.name):
            below = f"the fields of {found.name}.{parameter.name}" if brief else "the fields below"
            page.prose(
                _value_description(parameter).replace("the fields below", below),
                f"  {one_line(parameter.name)}: ",
            )
            deprecation = parameter.deprecated and f"Deprecated: {parameter.deprecated}"
            for text in filter(None, (parameter.description, deprecation)):
                page.prose(text, " " * 6)
    if found.example:
        page.heading("Example")
        page.verbatim(found.example)


def _value_description(parameter: ParameterHelp) -> str:
    schema = parameter.schema
    default = f"; default {_shown(schema['default'])}" if "default" in schema else ""
    return value_words(schema) + ("; required" if parameter.required else default)


def _component(page: _Page, found: ComponentHelp) -> None:
    page.heading(f"{found.tenant}/{found.name} in {found.env}" + (f" ({found.type})" if found.type else ""))
    for sentence in _summary(found):
        page.prose(sentence)
    if found.findings:
        page.lines += ["", as_text(found.findings, page.colour).rstrip("\n")]
    if found.values:
        page.heading("Values")
        cells = [one_line(f"{value.name}: {_shown(value.value)}") for value in found.values]
        width = max((len(cell) for cell in cells if len(cell) <= _WIDEST_COLUMN), default=0)
        for cell, value in zip(cells, found.values, strict=True):
            page.lines.append(f"  {cell:{width}}  {styled(one_line(_source(value)), 'frame', page.colour)}")
    if place := found.placement:
        page.heading("Placement")
        rows = [("Cluster", place.cluster), ("Namespace", place.namespace)]
        if place.hardware:
            fewest, most = place.replicas
            replicas = counted(most, "replica") if fewest == most else f"{fewest} to {most} replicas"
            pods = (f"{replicas} of " if place.replicas != (1, 1) else "") + counted(place.pods, "pod")
            requests = ", ".join(f"{name} {amount}" for name, amount in place.requests.items())
            label = "At least" if fewest < most else "In all"
            rows += [("Hardware", place.hardware), ("Pods", pods), (label, requests)]
        page.terms(rows)
    if found.ceilings:
        page.heading("The most that it could ask for, with all else as it is")
        page.terms(list(map(_ceiling, found.ceilings)))
    for path, text in found.manifests.items():
        page.heading(f"{found.env}/{path}")
        page.verbatim(text)


def _summary(found: ComponentHelp) -> Iterator[str]:
    """Yields sentences on whether the gate passes the component, and on which run is published."""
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
        yield f"This version of it is not published. It will be the run {found.run}{replaced}."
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
