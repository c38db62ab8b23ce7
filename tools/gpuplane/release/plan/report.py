"""Plans as text, as JSON, and as Markdown that fits a GitHub comment."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from gpuplane.model.findings import Finding, Span, has_errors
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence, EnvironmentPlan, FileChange, Plan
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import counted, one_line, styled

MARKER = "<!-- gpuplane plan -->"
"""By which a workflow finds its own comment."""
MAX_COMMENT_BYTES = 65_000
_MOST_PASSED_OVER = 10
_DIFF_STYLES = {"+": "good", "-": "removed", "@": "frame"}
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|&~#$!]")
_STARTS_A_LINK = re.compile(r"@|:(?=//)|#(?=\d)|\bGH(?=-\d)|www(?=\.)", re.IGNORECASE)
_REFUSED = "There is no plan until the gate passes."


def diff(change: FileChange) -> list[str]:
    old, new = (
        (content or b"").decode(errors="replace").splitlines() for content in (change.before, change.after)
    )
    source, target = (
        f"{side}/{change.path}" if content else "/dev/null" for side, content in (("a", old), ("b", new))
    )
    return list(difflib.unified_diff(old, new, source, target, lineterm=""))


def plan_text(plan: Plan, colour: bool = False, *, with_diff: bool = True) -> str:
    lines = []
    for each in plan.environments:
        changes = counted(len(each.files), "file") if each.files or each.consequences else "no change"
        lines.append(styled(f"{each.env}: {changes}", "strong", colour))
        for found in each.consequences:
            mark = styled("!", "warning", colour) if found.risky else "-"
            lines.append(f"  {mark} {one_line(f'{_subject(found)}: {found.summary}')}")
        lines.append("")
    if has_errors(plan.findings):
        lines += [styled(f"Refused: {tally(plan.findings)}. {_REFUSED}", "error", colour), ""]
    if plan.reviews:
        reviews = (f"  {' or '.join(owners)} for {part}" for part, owners in plan.reviews.items())
        lines += ["Review needed from:", *reviews, ""]
    for each in plan.environments if with_diff else ():
        for change in each.files:
            lines.append(styled(f"diff {each.env} {change.path}", "strong", colour))
            for line in map(one_line, diff(change)):
                lines.append(styled(line, _DIFF_STYLES[line[0]], colour) if line[0] in _DIFF_STYLES else line)
    return as_text(plan.findings, colour) + "\n".join(lines).rstrip() + "\n"


def plan_data(plan: Plan, *, with_diff: bool = True) -> Json:
    def file(change: FileChange) -> Json:
        action = "add" if change.before is None else "remove" if change.after is None else "change"
        text = {"diff": "\n".join(diff(change)) + "\n"} if with_diff else {}
        return {"path": change.path, "action": action, **text}

    def consequence(found: Consequence) -> Json:
        fields = ("kind", "tenant", "component", "summary", "risky")
        return {field: getattr(found, field) for field in fields} | found.details

    return {
        "findings": records(plan.findings),
        "reviews": [{"for": part, "owners": list(owners)} for part, owners in plan.reviews.items()],
        "environments": [
            {
                "name": each.env,
                "consequences": list(map(consequence, each.consequences)),
                "files": list(map(file, each.files)),
            }
            for each in plan.environments
        ],
    }


def plan_markdown(plan: Plan, *, with_diff: bool = True, lead: Sequence[str] = ()) -> str:
    """Room goes first to errors and to what can end work, then to other consequences, and last to diffs."""
    page = _Page()
    page.parts += [f"{MARKER}\n## Plan\n\n", *(f"{_text(line)}\n\n" for line in lead)]
    if has_errors(plan.findings) and not lead:
        page.parts.append(f"**Refused: {tally(plan.findings)}.** {_REFUSED}\n\n")
    for severity, share in (("error", 0.8), ("warning", 0.1)):
        findings = [each for each in plan.findings if each.severity == severity]
        page.add(map(_finding_row, findings), len(findings), severity, share)
    reviews = (
        f"- Review by {' or '.join(f'`{owner}`' for owner in owners)} for {_text(part)}\n"
        for part, owners in plan.reviews.items()
    )
    page.add(reviews, len(plan.reviews), "review", 0.05)
    for index, each in enumerate(plan.environments):
        page.add([_heading(each)], 1, "environment", 1)
        rows = map(_consequence_row, sorted(each.consequences, key=_urgency))
        page.add(rows, len(each.consequences), "consequence", 1 / (len(plan.environments) - index))
    changes = [(each.env, change) for each in plan.environments for change in each.files] if with_diff else []
    page.add((_details(env, change) for env, change in changes), len(changes), "changed file", 1)
    return "".join(page.parts).rstrip() + "\n"


def _finding_row(finding: Finding) -> str:
    place = f"{finding.origin.file}:{(finding.span or Span()).line}"
    help = f" ({_text(finding.help)})" if finding.help else ""
    return f"- **{finding.severity}** {_text(place)}: {_text(finding.message)}{help}\n"


def _heading(plan: EnvironmentPlan) -> str:
    risky = sum(found.risky for found in plan.consequences)
    summary = f"{counted(len(plan.files), 'file')}, {risky:,} to look at closely"
    return f"### {_text(plan.env)}: {summary if plan.files or plan.consequences else 'no change'}\n"


def _urgency(found: Consequence) -> tuple[bool, bool]:
    return not found.risky, not found.kind.startswith("run-")


def _consequence_row(found: Consequence) -> str:
    return f"- {':warning: ' if found.risky else ''}**{_text(_subject(found))}**: {_text(found.summary)}\n"


class _Page:
    _RESERVE = 2000
    """For the lines that say what was left out."""

    def __init__(self) -> None:
        self.parts: list[str] = []

    def add(self, items: Iterable[str], count: int, noun: str, share: float) -> None:
        """As many as fit in a share of the room that is left."""
        left = MAX_COMMENT_BYTES - sum(len(part.encode()) for part in self.parts)
        if left < 200 or not count:
            return
        fitting = list(_fitting(items, (left - self._RESERVE) * share))
        self.parts += fitting
        if left_out := count - len(fitting):
            self.parts.append(f"\n*{counted(left_out, f'more {noun}')}: run `gpuplane plan` for all.*\n")
        self.parts.append("\n")


def _fitting(items: Iterable[str], room: float) -> Iterator[str]:
    """Passes over a few that are too large, but not all: a diff is costly to make."""
    passed_over = 0
    for item in items:
        if (size := len(item.encode())) <= room:
            room -= size
            yield item
        elif (passed_over := passed_over + 1) == _MOST_PASSED_OVER:
            return


def _details(env: str, change: FileChange) -> str:
    body = "\n".join(map(one_line, diff(change)[2:]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"<details><summary>{env}: {change.path}</summary>\n\n{fence}diff\n{body}\n{fence}\n\n</details>\n"


def _subject(found: Consequence) -> str:
    return "/".join(filter(None, (found.tenant, found.component))) or "platform"


def _text(text: str) -> str:
    """Neither markup, nor a link, nor a mention."""
    escaped = _PUNCTUATION.sub(r"\\\g<0>", one_line(text[:1000]))
    return _STARTS_A_LINK.sub(r"\g<0>&#8203;", escaped)
