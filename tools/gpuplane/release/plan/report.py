"""Formats plans as text, as JSON, and as Markdown that fits a GitHub comment."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from gpuplane.model.findings import Finding, Span, has_errors
from gpuplane.model.manifests import place_of
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence, EnvironmentPlan, FileChange, Plan
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import counted, one_line, styled

MARKER = "<!-- gpuplane plan -->"
"""A workflow finds its own comment by this line."""
MAX_COMMENT_BYTES = 65_000
_MOST_SKIPPED = 10
_DIFF_STYLES = {"+": "good", "-": "removed", "@": "frame"}
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|&~#$!]")
_STARTS_A_LINK = re.compile(r"@|:(?=//)|#(?=\d)|\bGH(?=-\d)|www(?=\.)", re.IGNORECASE)
_REFUSED = "There is no plan until the gate passes."


def diff(change: FileChange) -> list[str]:
    """Returns the lines of a unified diff."""
    old, new = (
        (content or b"").decode(errors="replace").splitlines() for content in (change.before, change.after)
    )
    source = f"a/{change.path}" if old else "/dev/null"
    target = f"b/{change.path}" if new else "/dev/null"
    return list(difflib.unified_diff(old, new, source, target, lineterm=""))


def plan_text(plan: Plan, colour: bool = False, *, with_diff: bool = True) -> str:
    lines = []
    for env_plan in plan.environments:
        has_changes = env_plan.files or env_plan.consequences
        changes = counted(len(env_plan.files), "file") if has_changes else "no change"
        lines.append(styled(f"{env_plan.env}: {changes}", "strong", colour))
        for consequence in env_plan.consequences:
            mark = styled("!", "warning", colour) if consequence.risky else "-"
            lines.append(f"  {mark} {one_line(f'{_subject(consequence)}: {consequence.summary}')}")
        lines.append("")
    if has_errors(plan.findings):
        lines += [styled(f"Refused: {tally(plan.findings)}. {_REFUSED}", "error", colour), ""]
    if plan.reviews:
        reviews = (f"  {' or '.join(owners)} for {area}" for area, owners in plan.reviews.items())
        lines += ["Review needed from:", *reviews, ""]
    for env_plan in plan.environments if with_diff else ():
        for change in env_plan.files:
            lines.append(styled(f"diff {env_plan.env} {change.path}", "strong", colour))
            for line in map(one_line, diff(change)):
                lines.append(styled(line, _DIFF_STYLES[line[0]], colour) if line[0] in _DIFF_STYLES else line)
    return as_text(plan.findings, colour) + "\n".join(lines).rstrip() + "\n"


def plan_data(plan: Plan, *, with_diff: bool = True) -> Json:
    def file(change: FileChange) -> Json:
        action = "add" if change.before is None else "remove" if change.after is None else "change"
        text = {"diff": "\n".join(diff(change)) + "\n"} if with_diff else {}
        return {"path": change.path, "action": action, **text}

    def record(consequence: Consequence) -> Json:
        fields = ("kind", "tenant", "component", "summary", "risky")
        return {field: getattr(consequence, field) for field in fields} | consequence.details

    return {
        "findings": records(plan.findings),
        "reviews": [{"for": area, "owners": list(owners)} for area, owners in plan.reviews.items()],
        "environments": [
            {
                "name": env_plan.env,
                "consequences": list(map(record, env_plan.consequences)),
                "files": list(map(file, env_plan.files)),
            }
            for env_plan in plan.environments
        ],
    }


def plan_markdown(plan: Plan, *, with_diff: bool = True, lead: Sequence[str] = ()) -> str:
    """Formats a plan as Markdown that fits a GitHub comment, after the paragraphs in `lead`.

    Room goes first to errors and to what can end work, then to other consequences, and last to diffs, of which
    the components' come first.
    """
    page = _Page()
    page.parts += [f"{MARKER}\n## Plan\n\n", *(f"{_escaped(line)}\n\n" for line in lead)]
    if has_errors(plan.findings) and not lead:
        page.parts.append(f"**Refused: {tally(plan.findings)}.** {_REFUSED}\n\n")
    for severity, fraction in (("error", 0.8), ("warning", 0.1)):
        findings = [finding for finding in plan.findings if finding.severity == severity]
        page.add(map(_finding_row, findings), len(findings), severity, fraction)
    reviews = (
        f"- Review by {' or '.join(f'`{owner}`' for owner in owners)} for {_escaped(area)}\n"
        for area, owners in plan.reviews.items()
    )
    page.add(reviews, len(plan.reviews), "review", 0.05)
    for index, env_plan in enumerate(plan.environments):
        page.add([_heading(env_plan)], 1, "environment", 1)
        rows = map(_consequence_row, sorted(env_plan.consequences, key=_urgency))
        page.add(rows, len(env_plan.consequences), "consequence", 1 / (len(plan.environments) - index))
    if with_diff:
        changes = [(env_plan.env, change) for env_plan in plan.environments for change in env_plan.files]
        changes.sort(key=lambda pair: not place_of(pair[1].path)[2])
        page.add((_details(env, change) for env, change in changes), len(changes), "changed file", 1)
    return "".join(page.parts).rstrip() + "\n"


def _finding_row(finding: Finding) -> str:
    place = f"{finding.origin.file}:{(finding.span or Span()).line}"
    help = f" ({_escaped(finding.help)})" if finding.help else ""
    return f"- **{finding.severity}** {_escaped(place)}: {_escaped(finding.message)}{help}\n"


def _heading(plan: EnvironmentPlan) -> str:
    risky = sum(consequence.risky for consequence in plan.consequences)
    summary = f"{counted(len(plan.files), 'file')}, {risky:,} to look at closely"
    return f"### {_escaped(plan.env)}: {summary if plan.files or plan.consequences else 'no change'}\n"


def _urgency(consequence: Consequence) -> tuple[bool, bool]:
    """Returns a sort key that puts risky consequences first, and then those of runs."""
    return not consequence.risky, not consequence.kind.startswith("run-")


def _consequence_row(consequence: Consequence) -> str:
    mark = ":warning: " if consequence.risky else ""
    return f"- {mark}**{_escaped(_subject(consequence))}**: {_escaped(consequence.summary)}\n"


class _Page:
    """A Markdown comment that stays under GitHub's size limit."""

    _RESERVE = 2000
    """The bytes that are kept free for the lines that say what was left out."""

    def __init__(self) -> None:
        self.parts: list[str] = []

    def add(self, items: Iterable[str], count: int, noun: str, fraction: float) -> None:
        """Adds as many items as fit in a fraction of the room that is left, and says how many did not."""
        left = MAX_COMMENT_BYTES - sum(len(part.encode()) for part in self.parts)
        if left < 200 or not count:
            return
        fitting = list(_fitting(items, (left - self._RESERVE) * fraction))
        self.parts += fitting
        if left_out := count - len(fitting):
            self.parts.append(f"\n*{counted(left_out, f'more {noun}')}: run `gpuplane plan` for all.*\n")
        self.parts.append("\n")


def _fitting(items: Iterable[str], room: float) -> Iterator[str]:
    """Yields the items that fit. It gives up after a few that are too large, because a diff is slow to make."""
    skipped = 0
    for item in items:
        if (size := len(item.encode())) <= room:
            room -= size
            yield item
        elif (skipped := skipped + 1) == _MOST_SKIPPED:
            return


def _details(env: str, change: FileChange) -> str:
    body = "\n".join(map(one_line, diff(change)[2:]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"<details><summary>{env}: {change.path}</summary>\n\n{fence}diff\n{body}\n{fence}\n\n</details>\n"


def _subject(consequence: Consequence) -> str:
    return "/".join(filter(None, (consequence.tenant, consequence.component))) or "platform"


def _escaped(text: str) -> str:
    """Escapes text, so that GitHub makes no markup, link or mention of it."""
    escaped = _PUNCTUATION.sub(r"\\\g<0>", one_line(text[:1000]))
    return _STARTS_A_LINK.sub(r"\g<0>&#8203;", escaped)
