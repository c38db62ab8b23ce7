"""Formats findings for people, each with its line of source."""

from collections.abc import Sequence

from gpuplane.model.findings import Finding, Span
from gpuplane.write.terminal import counted, one_line, styled

_WIDEST_EXCERPT = 160


def as_text(findings: Sequence[Finding], colour: bool = False) -> str:
    return "".join(_finding(finding, colour) + "\n\n" for finding in findings)


def tally(findings: Sequence[Finding]) -> str:
    """Counts the findings in words, as in "2 errors and 1 warning"."""
    errors = sum(finding.severity == "error" for finding in findings)
    counts = ((errors, "error"), (len(findings) - errors, "warning"))
    return " and ".join(counted(number, noun) for number, noun in counts if number)


def _finding(finding: Finding, colour: bool) -> str:
    span = finding.span or Span()
    margin = " " * max(2, len(str(span.line)))
    head = styled(f"{finding.severity}[{one_line(finding.rule)}]", finding.severity, colour)
    envs = f" ({', '.join(finding.envs)})" if finding.envs else ""
    place = f"{finding.origin.file}:{span.line}:{span.column}{envs}"
    lines = [
        f"{head}: {styled(one_line(finding.message), 'strong', colour)}",
        f"{margin}{styled('-->', 'frame', colour)} {one_line(place)}",
    ]
    if finding.excerpt.strip():
        start = max(0, span.column - _WIDEST_EXCERPT // 2) if len(finding.excerpt) > _WIDEST_EXCERPT else 0
        excerpt = finding.excerpt[start : start + _WIDEST_EXCERPT].replace("\t", " ")
        indent = " " * len(one_line(excerpt[: span.column - 1 - start]))
        marks = styled("^" * min(span.width, _WIDEST_EXCERPT // 2), finding.severity, colour)
        bar, number = styled("|", "frame", colour), styled(str(span.line).rjust(len(margin)), "frame", colour)
        lines += [f"{margin} {bar}", f"{number} {bar} {one_line(excerpt)}", f"{margin} {bar} {indent}{marks}"]
    if finding.help:
        lines.append(f"{margin}{styled('help', 'strong', colour)}: {one_line(finding.help)}")
    return "\n".join(lines)
