"""Formats the result of `publish`, `promote` and `rollback`, and the message of a release's commit."""

from collections.abc import Sequence

from gpuplane.model.findings import listing
from gpuplane.model.release import Release
from gpuplane.model.values import Json
from gpuplane.release.plan.report import plan_data, plan_markdown, plan_text
from gpuplane.release.plan.results import Plan
from gpuplane.release.results import ReleaseResult
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import styled


def release_text(result: ReleaseResult, colour: bool = False) -> str:
    verdict = styled(_verdict(result), "error" if result.status == "refused" else "good", colour)
    lines = [verdict, *(styled(line, "warning", colour) for line in _left_out_notes(result))]
    plan = plan_text(result.plan, colour) + "\n" if result.plan else ""
    return as_text(result.findings, colour) + plan + "\n".join(lines) + "\n"


def release_markdown(result: ReleaseResult) -> str:
    """Formats the result as Markdown. From a dry run, this is the description of a proposal's pull request."""
    plan = Plan(result.plan.environments if result.plan else [], result.findings)
    heading = f"{result.title}." if result.plan else _verdict(result)
    return plan_markdown(plan, lead=[heading, *_left_out_notes(result)])


def _verdict(result: ReleaseResult) -> str:
    pushed = "pushed" if result.pushed else "not pushed"
    where = f"{result.branch} is at {(result.commit or '')[:12]}, {pushed}"
    text = {
        "refused": f"refused, with {tally(result.findings)}. No branch moved",
        "unchanged": "nothing changes, so there is no commit",
        "planned": "a dry run, so no branch moved",
        "proposed": f"proposed. {where}. Merge it into env/{result.env} to release it",
        "published": f"done. {where}",
    }[result.status]
    if result.status == "unchanged" and result.pushed:
        text += f". {result.branch} had commits that the remote lacked, and they are pushed"
    return f"{result.title}: {text}."


def _left_out_notes(result: ReleaseResult) -> list[str]:
    """Returns a line for each reason why some tenants, or the platform, stay as they were."""
    files = [""] if "" in result.refused_files else result.refused_files
    notes = (
        ([*files, *result.refused], "Refused, and kept as published"),
        (
            result.rolled_back,
            "Rolled back, until edited or released as TENANT/COMPONENT or with --platform",
        ),
        (result.not_promoted, "Not promoted, because going back to older commits needs a rollback"),
        (result.paused, "Paused by a rollback"),
    )
    return [f"{note}: {listing(name or 'the platform' for name in names)}." for names, note in notes if names]


def release_data(result: ReleaseResult) -> Json:
    return {
        "environment": result.env,
        "title": result.title,
        "status": result.status,
        "branch": result.branch,
        "commit": result.commit,
        "pushed": result.pushed,
        "refused": list(result.refused),
        "refusedFiles": [path or None for path in result.refused_files],
        "rolledBack": list(result.rolled_back),
        "held": list(result.paused),
        "older": [name or None for name in result.not_promoted],
        "findings": records(result.findings),
        "plan": plan_data(result.plan) if result.plan else None,
    }


def release_message(title: str, release: Release, before: Release | None, refused: Sequence[str]) -> str:
    """Returns the message of a release's commit: its title, what moved, and who was refused."""
    entries = release.tenants.items()
    was = {name: (entry.commit, entry.components) for name, entry in before.tenants.items()} if before else {}
    moved = [name for name, entry in entries if (entry.commit, entry.components) != was.get(name, (None, {}))]
    lines = []
    if not before or release.platform != before.platform:
        lines.append(f"Platform: {release.platform[:12]}")
    if moved:
        lines.append(f"Tenants: {listing(moved, 40)}")
    if refused:
        lines.append(f"Refused, and kept as published: {listing(refused, 40)}")
    return "\n".join([title, "", *lines]).strip() + "\n"
