"""Turns the origins of findings into lines, columns and excerpts."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from gpuplane.load.yaml_text import Spans, YamlError, lines_of, parse
from gpuplane.model.findings import Finding, Origin, Span
from gpuplane.model.tree import SourceTree, is_file

_SECRET_RULE = "plain-secrets"
"""Lines with this finding are not quoted, since logs are read more widely than the repository, and kept longer."""


def located(tree: SourceTree, findings: Iterable[Finding]) -> list[Finding]:
    """Returns the findings with their spans and excerpts filled in, sorted by file and line."""
    result = []
    for file, group in groupby(sorted(findings, key=_file), key=_file):
        content, documents = _parsed(tree, file)
        lines = lines_of(content)
        placed = [(finding, finding.span or _span_of(finding.origin, documents)) for finding in group]
        hidden = {span.line for finding, span in placed if span and finding.rule == _SECRET_RULE}
        for finding, span in placed:
            excerpt = "".join(lines[span.line - 1 : span.line]) if span and span.line not in hidden else ""
            result.append(replace(finding, span=span or Span(), excerpt=excerpt))
    return sorted(result, key=lambda found: (_file(found), found.span, found.rule, found.message))


def lines_at(tree: SourceTree, origins: Collection[Origin]) -> dict[Origin, int]:
    """Returns the line number of each origin."""
    spans = {file: _parsed(tree, file)[1] for file in {origin.file for origin in origins}}
    return {origin: (_span_of(origin, spans[origin.file]) or Span()).line for origin in origins}


def _parsed(tree: SourceTree, file: str) -> tuple[bytes, list[Spans]]:
    content = tree.read(file) if is_file(tree, file) else b""
    with suppress(YamlError):
        return content, parse(content, with_spans=True).spans
    return content, []


def _file(finding: Finding) -> str:
    return finding.origin.file


def _span_of(origin: Origin, documents: list[Spans]) -> Span | None:
    """Finds an origin in a file. For a field that is missing, it finds the nearest parent."""
    if origin.document >= len(documents):
        return None
    spans = documents[origin.document]
    for length in range(len(origin.path), -1, -1):
        path = origin.path[:length]
        key, value = spans.get((path, True)), spans.get((path, False))
        if key and value and (origin.on_key or length < len(origin.path) or key.line != value.line):
            return key
        if value:
            return value
    return None
