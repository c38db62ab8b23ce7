"""Formats a status as a table of many components, as a page about one, or as JSON data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime

from gpuplane.live.status.history_report import history_data, history_lines
from gpuplane.live.status.results import ComponentStatus, State, Status
from gpuplane.model.findings import listing
from gpuplane.model.values import Json
from gpuplane.write.spelling import timestamp
from gpuplane.write.terminal import counted, one_line, padded, styled

_PHASE_STYLES = {
    "running": "good",
    "succeeded": "good",
    "ready": "good",
    "failed": "error",
    "preempted": "warning",
    "cancelled": "warning",
}
_COMPONENT_COLUMNS = ("COMPONENT", "TYPE", "PHASE", "FOR", "GPUS", "GPU HOURS", "COST", "WHY")
_QUOTA_COLUMNS = ("TENANT", "HARDWARE", "GUARANTEED", "USED", "BORROWED", "LENT")
_GONE = "no longer in git"
_BORROWS = "it borrows, so a lender can preempt it"
_TO_KEEP = "run less at once, give it a higher priority than the tenant's other runs, or ask for borrow: 0"
_UNCOUNTED_SHOWN = 10


def as_data(status: Status) -> Json:
    """Returns the status as `--format json` prints it."""
    tenants = [
        {
            "name": tenant.name,
            "quotas": list(map(asdict, tenant.quotas)),
            "components": list(map(component_data, tenant.components)),
            "uncounted": list(map(asdict, tenant.uncounted)),
        }
        for tenant in status.tenants
    ]
    return {
        "env": status.env,
        "published": status.published,
        "time": timestamp(status.time),
        "tenants": tenants,
    }


def _message(state: State) -> str:
    return "; ".join(filter(None, (state.message, state.more)))


def component_data(item: ComponentStatus) -> Json:
    plain = ("component", "name", "type", "cluster", "namespace", "expected", "hardware", "gpus", "wanted")
    return {
        **{field: getattr(item, field) for field in plain},
        **{field: getattr(item.state, field) for field in ("phase", "reason", "detail")},
        "submittedBy": item.submitted_by,
        "message": _message(item.state),
        "since": item.state.since and timestamp(item.state.since),
        "position": item.position,
        "behind": item.behind,
        "preemptions": item.preemptions,
        "reclaimable": item.reclaimable,
        "gpuHours": None if item.gpu_hours is None else round(item.gpu_hours, 3),
        "cost": None if item.cost is None else round(item.cost, 2),
        "nodes": item.nodes,
        "commands": item.commands,
        "help": item.state.help or None,
        **history_data(item),
    }


def overview(status: Status, colour: bool) -> str:
    """Returns a summary line, a table of components and a table of quotas."""
    quotas = [
        [
            tenant.name,
            quota.hardware + (" (cores)" if quota.unit == "cpu" else ""),
            *map(_number, (quota.guaranteed, quota.used, quota.borrowed)),
            "?" if quota.lent is None else _number(quota.lent),
        ]
        for tenant in status.tenants
        for quota in tenant.quotas
    ]
    shown = [item for item in status.components if not _is_past(item)]
    rows, counts = [_row(item, status) for item in shown], Counter(map(_phase, shown))
    whose = status.tenants[0].name if len(status.tenants) == 1 else counted(len(status.tenants), "tenant")
    summary = ", ".join(f"{count:,} {phase}" for phase, count in counts.most_common()) or "no components"
    blocks = [
        [f"{styled(f'{whose} in {status.env}', 'strong', colour)}: {summary}"],
        table(_COMPONENT_COLUMNS, rows, (3, 5, 6), colour),
        table(_QUOTA_COLUMNS, quotas, (2, 3, 4, 5), colour),
        _uncounted(status, colour),
        list(_caveats(status)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _is_past(item: ComponentStatus) -> bool:
    """Says whether it is a submitted run that has ended. A week's worth of those would hide all else."""
    return bool(item.submitted_by and item.has_stopped)


def _origin(item: ComponentStatus) -> str:
    return f"submitted by {item.submitted_by}" if item.submitted_by else "" if item.expected else _GONE


def _row(item: ComponentStatus, status: Status) -> list[str]:
    return [
        f"{item.tenant}/{item.component}" if len(status.tenants) > 1 else item.component,
        item.type,
        _phase(item) + (f" #{item.position}" if item.position else ""),
        duration(item.state.since, status.time),
        _gpus(item),
        f"{item.gpu_hours:,.1f}" if item.gpu_hours else "",
        f"{item.cost:,.2f}" if item.cost else "",
        "; ".join(filter(None, (_origin(item), item.state.message, _BORROWS * item.reclaimable))),
    ]


def _uncounted(status: Status, colour: bool) -> list[str]:
    """Returns a warning about the pods that no quota counts, with the commands that end them."""
    if not (pods := [pod for tenant in status.tenants for pod in tenant.uncounted]):
        return []
    gpus = _number(sum(pod.gpus for pod in pods))
    title = f"No quota counts {counted(len(pods), 'pod')} with {gpus} GPUs in all, so other work may find no room:"
    lines = [
        one_line(f"  {pod.command}  # {_number(pod.gpus)} on {pod.node}") for pod in pods[:_UNCOUNTED_SHOWN]
    ]
    more = (
        [f"  and {len(pods) - len(lines):,} more, which --format json lists"]
        if len(pods) > len(lines)
        else []
    )
    return [styled(title, "warning", colour), *lines, *more]


def _caveats(status: Status) -> Iterator[str]:
    components = [item for item in status.components if not _is_past(item)]
    if past := list(filter(_is_past, status.components)):
        tenant = past[0].tenant if len(status.tenants) == 1 else "TENANT"
        yield f"For {counted(len(past), 'submitted run')} that ended: gpuplane runs {tenant} --env {status.env}"
    explained = (item for item in components if item.state.reason and (item.state.help or item.history.cause))
    if troubled := next(explained, None):
        command = f"gpuplane status {troubled.tenant}/{troubled.component} --env {status.env}"
        yield f"For the details of a failure, name its component: {command}"
    if any(item.reclaimable for item in components):
        yield f"To keep a run from being preempted by a lender, {_TO_KEEP}."
    if any(quota.lent is None for tenant in status.tenants for quota in tenant.quotas):
        yield "Lent is unknown (?): it depends on other tenants' queues, which you may not read."
    if any(item.waiting for item in components) and not any(item.position for item in components):
        yield "Queue positions are unknown: Kueue's visibility API does not give them."
    if not status.published:
        yield _unpublished_note(status)


def detail(status: Status, colour: bool) -> str:
    """Returns a page about each component."""
    pages = [_page(item, status, colour) for item in status.components]
    pages += filter(None, ["\n".join(_uncounted(status, colour))])
    return "\n\n".join(pages if status.published else [*pages, _unpublished_note(status)])


def _unpublished_note(status: Status) -> str:
    return f"Nothing is published to {status.env}, so the working tree says what should be there."


def _page(item: ComponentStatus, status: Status, colour: bool) -> str:
    state, place = item.state, "unknown: Kueue's visibility API does not give it" if item.waiting else ""
    if item.position:
        place = f"number {item.position}, behind {listing(item.behind)}" if item.behind else "next in line"
    used = "" if item.gpu_hours is None else f"{item.gpu_hours:,.1f} GPU hours"
    used += "" if item.cost is None else f", costing {item.cost:,.2f}"
    facts: dict[str, str | list[str] | None] = {
        "Why" if state.reason else "Progress": _message(state),
        "Cluster says": state.detail,
        "To fix": state.help,
        **history_lines(item, lambda time: duration(time, status.time)),
        "Queue": place,
        "GPUs": _gpus(item),
        "Used": used and used + ("" if item.runs else ", by the pods that are still there"),
        "At risk": f"{_BORROWS}. To prevent that, {_TO_KEEP}" if item.reclaimable else "",
        "Preempted": counted(item.preemptions, "time") if item.preemptions else "",
        "Nodes": listing(item.nodes) if item.nodes else "",
        "Object": f"{item.type} {item.name} in {item.namespace} on {item.cluster}"
        + f", {_origin(item)}" * (not item.expected),
    }
    commands = {label[:1].upper() + label[1:]: text for label, text in item.commands.items()}
    if item.runs and item.expected and item.has_stopped:
        commands["Run again"] = f"gpuplane rerun {item.tenant}/{item.component} --env {status.env}"
        if (trials := item.history.trials) and trials.succeeded and trials.unfinished:
            commands["Run again"] += " --failed"
    age = duration(state.since, status.time)
    when = age and (
        f" {age} ago" if state.phase in ("succeeded", "failed", "cancelled", "preempted") else f" for {age}"
    )
    name = styled(one_line(f"{item.tenant}/{item.component}"), "strong", colour)
    width = max(len(label) for label, text in (facts | commands).items() if text)
    blocks = [
        "\n".join(line for label, text in block.items() if text for line in _labelled(label, text, width))
        for block in (facts, commands)
    ]
    return "\n\n".join(
        filter(None, (f"{name} in {status.env}: {_styled_phase(_phase(item), colour)}{when}", *blocks))
    )


def _labelled(label: str, text: str | list[str], width: int) -> Iterator[str]:
    for index, line in enumerate([text] if isinstance(text, str) else text):
        yield one_line(f"  {'' if index else label:<{width}}  {line}")


def _phase(item: ComponentStatus) -> str:
    return "not synced yet" if item.state.phase == "not-synced" else item.state.phase


def _styled_phase(text: str, colour: bool) -> str:
    style = _PHASE_STYLES.get(text.partition(" ")[0])
    return styled(text, style, colour) if style else text


def _gpus(item: ComponentStatus) -> str:
    if item.wanted > item.gpus:
        return f"{_number(item.gpus)}/{_number(item.wanted)} {item.hardware}"
    return f"{_number(item.gpus)} {item.hardware}" if item.gpus else ""


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def duration(since: datetime | None, now: datetime) -> str:
    if since is None:
        return ""
    minutes, seconds = divmod(max(0, int((now - since).total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d{hours:02}h" if days else f"{hours}h{minutes:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"


def table(
    head: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int], colour: bool
) -> list[str]:
    """Returns the lines of a table. Columns that are empty in every row are left out."""
    used = [index for index in range(len(head)) if any(row[index] for row in rows)]
    titles, *lines = (
        "  ".join(_styled_phase(cells[index], colour and head[index] == "PHASE") for index in used).rstrip()
        for cells in padded([list(map(one_line, row)) for row in (head, *rows)], right)
    )
    return [styled(titles, "strong", colour), *lines] if rows else []
