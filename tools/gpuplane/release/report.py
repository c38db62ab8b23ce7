"""What publishing did, and what environments run."""

from collections.abc import Sequence

from gpuplane.model.findings import listing
from gpuplane.model.release import (
    Release,
)
from gpuplane.model.values import Json
from gpuplane.release.plan.report import plan_data, plan_markdown, plan_text
from gpuplane.release.plan.results import Plan
from gpuplane.release.results import History, PartState, ReleaseResult
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import one_line, styled


def outcome_text(outcome: ReleaseResult, colour: bool = False) -> str:
    verdict = styled(_verdict(outcome), "error" if outcome.status == "refused" else "good", colour)
    lines = [verdict, *(styled(line, "warning", colour) for line in _exceptions(outcome))]
    plan = plan_text(outcome.plan, colour) + "\n" if outcome.plan else ""
    return as_text(outcome.findings, colour) + plan + "\n".join(lines) + "\n"


def outcome_markdown(outcome: ReleaseResult) -> str:
    """From a dry run, this is the description of a proposal's pull request."""
    plan = Plan(outcome.plan.environments if outcome.plan else [], outcome.findings)
    return plan_markdown(
        plan, lead=[f"{outcome.title}." if outcome.plan else _verdict(outcome), *_exceptions(outcome)]
    )


def _verdict(outcome: ReleaseResult) -> str:
    where = f"{outcome.branch} is at {(outcome.commit or '')[:12]}, {'pushed' if outcome.pushed else 'not pushed'}"
    result = {
        "refused": f"refused, with {tally(outcome.findings)}. No branch moved",
        "unchanged": "nothing changes, so there is no commit",
        "planned": "a dry run, so no branch moved",
        "proposed": f"proposed. {where}. Merge it into env/{outcome.env} to release it",
        "published": f"done. {where}",
    }[outcome.status]
    if outcome.status == "unchanged" and outcome.pushed:
        result += f". {outcome.branch} had commits that the remote lacked, and they are pushed"
    return f"{outcome.title}: {result}."


def _exceptions(outcome: ReleaseResult) -> list[str]:
    notes = (
        (outcome.refused, "Refused, and kept as published"),
        (
            [part or "the platform" for part in outcome.older],
            "Not promoted, because going back takes a rollback",
        ),
        (outcome.paused, "Held by a rollback"),
    )
    return [f"{note}: {listing(names)}." for names, note in notes if names]


def outcome_data(outcome: ReleaseResult) -> Json:
    return {
        "environment": outcome.env,
        "title": outcome.title,
        "status": outcome.status,
        "branch": outcome.branch,
        "commit": outcome.commit,
        "pushed": outcome.pushed,
        "refused": list(outcome.refused),
        "held": list(outcome.paused),
        "older": [part or None for part in outcome.older],
        "findings": records(outcome.findings),
        "plan": plan_data(outcome.plan) if outcome.plan else None,
    }


def history_text(histories: Sequence[History], colour: bool = False) -> str:
    return "\n".join(_history_block(history, colour) for history in histories)


def _history_block(history: History, colour: bool) -> str:
    source = f"promotes from {history.promotes_from}" if history.promotes_from else "follows the main branch"
    state = ", held by a rollback" if history.paused else "" if history.releases else ", never published"
    parts, width = history.parts, max((len(_name(part)) for part in history.parts), default=0)

    def row(part: PartState, commit: str, subject: str) -> str:
        return f"{_name(part):{width}}  {commit[:12]}  {subject}"

    sections = {
        "Runs": [row(part, part.commit, part.subject) + _notes(part) for part in parts if part.commit],
        "Waiting": [row(part, part.waiting, part.waiting_subject) for part in parts if part.waiting],
        "Proposed": history.proposals,
        "Releases": [
            f"{each.commit[:12]}  {each.time:%Y-%m-%d %H:%M}  {each.title} ({each.author})"
            for each in history.releases
        ],
    }
    lines = [styled(f"{history.env}: {source}{state}", "strong", colour)]
    for title, rows in sections.items():
        if rows:
            lines += [f"  {title}:", *(f"    {one_line(text)}" for text in rows)]
    return "\n".join(lines) + "\n"


def history_data(histories: Sequence[History]) -> Json:
    def part(state: PartState) -> Json:
        own = {"refused": state.refused, "held": state.paused, "runs": list(state.runs)} if state.name else {}
        return {"commit": state.commit, "waiting": state.waiting} | own

    return {
        "environments": [
            {
                "name": history.env,
                "promotesFrom": history.promotes_from,
                "held": history.paused,
                "platform": next((part(state) for state in history.parts if not state.name), None),
                "tenants": {state.name: part(state) for state in history.parts if state.name},
                "proposals": list(history.proposals),
                "releases": [
                    {
                        "commit": each.commit,
                        "time": each.time.isoformat(),
                        "author": each.author,
                        "title": each.title,
                    }
                    for each in history.releases
                ],
            }
            for history in histories
        ]
    }


def _name(part: PartState) -> str:
    return part.name or "(platform)"


def _notes(part: PartState) -> str:
    notes = [
        *(["held"] if part.paused else []),
        *([f"{part.refused[:12]} was refused"] if part.refused else []),
    ]
    return f" [{'; '.join(notes)}]" if notes else ""


def release_message(title: str, release: Release, before: Release | None, refused: Sequence[str]) -> str:
    moved = [
        name
        for name, entry in release.tenants.items()
        if not before or entry.commit != before.tenant(name).commit
    ]
    lines = []
    if not before or release.platform != before.platform:
        lines.append(f"Platform: {release.platform[:12]}")
    if moved:
        lines.append(f"Tenants: {listing(moved, 40)}")
    if refused:
        lines.append(f"Refused, and kept as published: {listing(refused, 40)}")
    return "\n".join([title, "", *lines]).strip() + "\n"
