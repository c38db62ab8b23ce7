"""Formats findings for programs: JSON, GitHub annotations, SARIF and JUnit."""

from collections.abc import Sequence
from urllib.parse import quote
from xml.etree import ElementTree

from gpuplane import __version__
from gpuplane.model.findings import Finding, Span
from gpuplane.model.values import Json
from gpuplane.write.terminal import one_line


def records(findings: Sequence[Finding]) -> list[Json]:
    """Returns the findings as they appear in every command's JSON."""
    return [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "message": finding.message,
            "help": finding.help,
            "file": finding.origin.file,
            "line": _span(finding).line,
            "column": _span(finding).column,
            "envs": list(finding.envs),
        }
        for finding in findings
    ]


def as_json(findings: Sequence[Finding]) -> Json:
    return {"findings": records(findings)}


def as_github(findings: Sequence[Finding]) -> str:
    """Returns the workflow commands that make GitHub Actions annotate each finding's line."""

    def data(text: str) -> str:
        return one_line(text).replace("%", "%25")

    def field(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    lines = []
    for finding in findings:
        span = _span(finding)
        columns = f"col={span.column},endColumn={span.column + span.width}"
        place = f"file={field(finding.origin.file)},line={span.line},{columns}"
        text = "%0A".join(map(data, _paragraphs(finding)))
        lines.append(f"::{finding.severity} {place},title={field(finding.rule)}::{text}\n")
    return "".join(lines)


def as_sarif(findings: Sequence[Finding]) -> Json:
    def result(finding: Finding) -> Json:
        span = _span(finding)
        region = {"startLine": span.line, "startColumn": span.column, "endColumn": span.column + span.width}
        file = {"uri": quote(finding.origin.file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
        # In a SARIF message, brackets make links.
        text = "\n".join(_paragraphs(finding)).replace("[", "\\[").replace("]", "\\]")
        return {
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": text},
            "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        }

    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    run = {
        "tool": {"driver": {"name": "gpuplane", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": list(map(result, findings)),
    }
    return {"version": "2.1.0", "runs": [run]}


def as_junit(findings: Sequence[Finding]) -> str:
    """Returns a JUnit report. With no findings it has one passing case, since some systems fail an empty report."""
    errors = sum(finding.severity == "error" for finding in findings)
    counts = {"name": "gpuplane", "tests": str(len(findings) or 1), "failures": str(errors)}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    for finding in findings:
        span, file, rule = _span(finding), one_line(finding.origin.file), one_line(finding.rule)
        name = f"{rule} at {span.line}:{span.column}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=file, name=name, file=file, line=str(span.line)
        )
        if finding.severity == "error":
            detail = ElementTree.SubElement(case, "failure", type=rule, message=one_line(finding.message))
        else:
            detail = ElementTree.SubElement(case, "system-out")
        detail.text = "\n".join(map(one_line, _paragraphs(finding)))
    if not findings:
        ElementTree.SubElement(suite, "testcase", classname="gpuplane", name="gate")
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"  # type: ignore[no-any-return]


def _span(finding: Finding) -> Span:
    return finding.span or Span()


def _paragraphs(finding: Finding) -> list[str]:
    return [finding.message, *([f"help: {finding.help}"] if finding.help else [])]
