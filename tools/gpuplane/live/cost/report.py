"""Formats a bill as a table, as JSON data and as CSV. An unknown figure is never shown as zero."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from gpuplane.live.cost.results import PATHS, Bill, Gap, Period, Sum
from gpuplane.model.values import Json
from gpuplane.write.spelling import camel_case, timestamp
from gpuplane.write.terminal import one_line, padded

_OWNER_DIMENSIONS = ("tenant", "cost-center", "environment")
_FIGURES = ("allocatedHours", "busyHours", "unmeasuredHours", "cost", "knownCost", "unpricedHours")
_PATHS = {
    "golden": "on golden paths",
    "escapeHatch": "through the escape hatch",
    "otherTools": "from other tools",
    "unknown": "of no known type",
    "unattributed": "outside any tenant",
}
_NOT_COUNTED = {"kube-state-metrics": "no GPUs are", "dcgm-exporter": "GPUs claimed through DRA are not"}
_LISTED_GAPS = 10


def bill_text(bill: Bill, by: Sequence[str]) -> str:
    period = bill.period
    lines = [
        f"{', '.join(bill.clusters)}: from {_minute(period.start)} up to, not including, {_minute(period.end)} UTC"
    ]
    if bill.usage:
        heads = [name.replace("-", " ").upper() for name in by]
        rows = [[*heads, "GPU HOURS", "BUSY", "UNMEASURED", "COST"]]
        rows += [[*_shown(names), *_cells(amount)] for names, amount in bill.rows(by)]
        rows.append(["total", *[""] * (len(by) - 1), *_cells(Sum(bill.usage))])
        total = Sum(bill.usage).allocated
        percentages = [
            f"{bill.hours_on(path) / total:.1%} {_PATHS[path]}"
            for path in PATHS
            if path in PATHS[:2] or bill.hours_on(path)
        ]
        table = map("  ".join, padded(rows, right=range(len(by), len(rows[0]))))
        lines += ["", *table, "", f"GPU hours: {', '.join(percentages)}."]
    else:
        lines += ["", f"No GPU hours {'were recorded' if bill.gaps else 'were allocated'}."]
    if bill.gaps:
        lines += ["", "Incomplete, because Prometheus has gaps:", *map(_gap, bill.gaps[:_LISTED_GAPS])]
    if rest := bill.gaps[_LISTED_GAPS:]:
        hours = sum(gap.period.hours for gap in rest)
        lines.append(f"  and {len(rest):,} more, of {hours:,.2f} h together, which --format json lists")
    return "\n".join(lines) + "\n"


def _gap(gap: Gap) -> str:
    when = f"{gap.period.hours:,.2f} h, {_minute(gap.period.start)} to {_minute(gap.period.end)}"
    return f"  {gap.cluster}: {when}. Without {gap.source}, {_NOT_COUNTED[gap.source]} counted."


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _shown(names: Mapping[str, str | None]) -> list[str]:
    """Returns a row's names. A missing one is shown in brackets, which no tenant's or component's name can have."""
    return [
        one_line(value) if value else "(unattributed)" if name in _OWNER_DIMENSIONS else "(unknown)"
        for name, value in names.items()
    ]


def _cells(amount: Sum) -> list[str]:
    money = f"{amount.known_cost:,.2f}"
    if amount.unpriced:
        money = "unknown" if amount.unpriced == amount.allocated else f"{money} + unknown"
    busy = "unknown" if amount.busy is None else f"{amount.busy:,.2f}"
    return [f"{amount.allocated:,.2f}", busy, f"{amount.unmeasured:,.2f}", money]


def bill_data(bill: Bill, by: Sequence[str]) -> Json:
    total = Sum(bill.usage).allocated
    hours = {path: bill.hours_on(path) for path in PATHS if total}
    paths = {path: {"hours": round(own, 4), "share": round(own / total, 4)} for path, own in hours.items()}
    return {
        **_span(bill.period),
        "clusters": list(bill.clusters),
        "complete": not bill.gaps,
        "rows": [
            {**{camel_case(name): value for name, value in names.items()}, **_figures(amount)}
            for names, amount in bill.rows(by)
        ],
        "total": _figures(bill.total) if bill.total else None,
        "paths": paths or None,
        "gaps": [
            {"cluster": gap.cluster, "source": gap.source, **_span(gap.period), "hours": _hours(gap)}
            for gap in bill.gaps
        ],
    }


def _hours(gap: Gap) -> float:
    return round(gap.period.hours, 4)


def _span(period: Period) -> Json:
    return {"from": timestamp(period.start), "to": timestamp(period.end)}


def _figures(amount: Sum) -> Json:
    cost = None if amount.unpriced else amount.known_cost
    values = (amount.allocated, amount.busy, amount.unmeasured, cost, amount.known_cost, amount.unpriced)
    return {name: value and round(value, 4) for name, value in zip(_FIGURES, values, strict=True)}


def bill_csv(bill: Bill, by: Sequence[str]) -> str:
    """Returns the bill as CSV.

    Gaps are rows too, so that the file does not look complete when it is not. It has no total row, which could be
    summed by mistake.
    """
    names = list(map(camel_case, by))
    columns = ["record", "from", "to", *names, *_FIGURES, "gapCluster", "gapSource", "gapHours"]
    rows = []
    for key, amount in bill.rows(by):
        owner = dict(zip(names, _shown(key), strict=True))
        rows.append({"record": "usage", **_span(bill.period), **owner, **_figures(amount)})
    for gap in bill.gaps:
        about = {"gapCluster": gap.cluster, "gapSource": gap.source, "gapHours": _hours(gap)}
        rows.append({"record": "gap", **_span(gap.period), **about})
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _escaped(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _escaped(value: object) -> object:
    """Escapes text that a spreadsheet would run as a formula. In some locales, a `;` starts a new cell."""
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", value) if isinstance(value, str) else value
