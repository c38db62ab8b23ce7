"""`status` as a table of many components, a page on one, or data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime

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
}
_GONE = "no longer in git"


def as_data(status: Status) -> Json:
    tenants = [
        {
            "name": tenant.name,
            "quotas": list(map(asdict, tenant.quotas)),
            "components": list(map(_component_data, tenant.components)),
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


def _component_data(each: ComponentStatus) -> Json:
    plain = ("component", "name", "type", "cluster", "namespace", "expected", "hardware", "gpus", "wanted")
    return {
        **{field: getattr(each, field) for field in plain},
        **{field: getattr(each.state, field) for field in ("phase", "reason", "detail")},
        "message": _message(each.state),
        "since": each.state.since and timestamp(each.state.since),
        "position": each.position,
        "behind": each.behind,
        "preemptions": each.preemptions,
        "gpuHours": None if each.gpu_hours is None else round(each.gpu_hours, 3),
        "cost": None if each.cost is None else round(each.cost, 2),
        "nodes": each.nodes,
        "commands": each.commands,
    }


def overview(status: Status, colour: bool) -> str:
    many = len(status.tenants) > 1
    quotas = [
        [
            tenant.name,
            each.hardware + (" (cores)" if each.unit == "cpu" else ""),
            *map(_number, (each.guaranteed, each.used, each.borrowed)),
            "?" if each.lent is None else _number(each.lent),
        ]
        for tenant in status.tenants
        for each in tenant.quotas
    ]
    rows = [
        [
            f"{each.tenant}/{each.component}" if many else each.component,
            each.type,
            _phase(each) + (f" #{each.position}" if each.position else ""),
            _duration(each.state.since, status.time),
            _gpus(each),
            f"{each.gpu_hours:,.1f}" if each.gpu_hours else "",
            f"{each.cost:,.2f}" if each.cost else "",
            "; ".join(filter(None, ("" if each.expected else _GONE, each.state.message))),
        ]
        for each in status.components
    ]
    counts = Counter(map(_phase, status.components))
    whose = status.tenants[0].name if len(status.tenants) == 1 else counted(len(status.tenants), "tenant")
    summary = ", ".join(f"{count:,} {phase}" for phase, count in counts.most_common()) or "no components"
    blocks = [
        [f"{styled(f'{whose} in {status.env}', 'strong', colour)}: {summary}"],
        _table(
            ("COMPONENT", "TYPE", "PHASE", "FOR", "GPUS", "GPU HOURS", "COST", "WHY"), rows, (3, 5, 6), colour
        ),
        _table(
            ("TENANT", "HARDWARE", "GUARANTEED", "USED", "BORROWED", "LENT"), quotas, (2, 3, 4, 5), colour
        ),
        list(_caveats(status)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _caveats(status: Status) -> Iterator[str]:
    components = status.components
    if any(quota.lent is None for tenant in status.tenants for quota in tenant.quotas):
        yield "Lent is unknown (?): it depends on other tenants' queues, which you may not read."
    if any(each.waiting for each in components) and not any(each.position for each in components):
        yield "Queue positions are unknown: Kueue's visibility API does not give them."
    if not status.published:
        yield _source(status)


def detail(status: Status, colour: bool) -> str:
    pages = [_page(each, status, colour) for each in status.components]
    return "\n\n".join(pages if status.published else [*pages, _source(status)])


def _source(status: Status) -> str:
    return f"Nothing is published to {status.env}, so the working tree says what should be there."


def _page(each: ComponentStatus, status: Status, colour: bool) -> str:
    state, place = each.state, "unknown: Kueue's visibility API does not give it" if each.waiting else ""
    if each.position:
        place = f"number {each.position}, behind {listing(each.behind)}" if each.behind else "next in line"
    used = "" if each.gpu_hours is None else f"{each.gpu_hours:,.1f} GPU hours"
    used += "" if each.cost is None else f", costing {each.cost:,.2f}"
    facts = {
        "Why" if state.reason else "Progress": _message(state),
        "Cluster says": state.detail,
        "Queue": place,
        "GPUs": _gpus(each),
        "Used": used and used + ("" if each.runs else ", by the pods that are still there"),
        "Preempted": counted(each.preemptions, "time") if each.preemptions else "",
        "Nodes": listing(each.nodes) if each.nodes else "",
        "Object": f"{each.type} {each.name} in {each.namespace} on {each.cluster}"
        + f", {_GONE}" * (not each.expected),
    }
    commands = {label[:1].upper() + label[1:]: text for label, text in each.commands.items()}
    if each.runs and each.expected and state.phase in ("succeeded", "failed"):
        commands["Run again"] = f"gpuplane rerun {each.tenant}/{each.component} --env {status.env}"
    age = _duration(state.since, status.time)
    when = age and (f" {age} ago" if state.phase in ("succeeded", "failed", "preempted") else f" for {age}")
    name = styled(one_line(f"{each.tenant}/{each.component}"), "strong", colour)
    width = max(len(label) for label, text in (facts | commands).items() if text)
    blocks = [
        "\n".join(one_line(f"  {label:<{width}}  {text}") for label, text in block.items() if text)
        for block in (facts, commands)
    ]
    return "\n\n".join(
        filter(None, (f"{name} in {status.env}: {_tinted(_phase(each), colour)}{when}", *blocks))
    )


def _phase(each: ComponentStatus) -> str:
    return "not synced yet" if each.state.phase == "not-synced" else each.state.phase


def _tinted(text: str, colour: bool) -> str:
    style = _PHASE_STYLES.get(text.partition(" ")[0])
    return styled(text, style, colour) if style else text


def _gpus(each: ComponentStatus) -> str:
    if each.wanted > each.gpus:
        return f"{_number(each.gpus)}/{_number(each.wanted)} {each.hardware}"
    return f"{_number(each.gpus)} {each.hardware}" if each.gpus else ""


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def _duration(since: datetime | None, now: datetime) -> str:
    if since is None:
        return ""
    minutes, seconds = divmod(max(0, int((now - since).total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d{hours:02}h" if days else f"{hours}h{minutes:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"


def _table(
    head: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int], colour: bool
) -> list[str]:
    """Columns that are empty in every row are left out."""
    used = [index for index in range(len(head)) if any(row[index] for row in rows)]
    titles, *lines = (
        "  ".join(_tinted(cells[index], colour and head[index] == "PHASE") for index in used).rstrip()
        for cells in padded([list(map(one_line, row)) for row in (head, *rows)], right)
    )
    return [styled(titles, "strong", colour), *lines] if rows else []
