"""A bill as a table, as JSON's data and as CSV. What is not known is never shown as zero."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from gpuplane.live.cost.results import PATHS, Bill, Gap, Period, Sum
from gpuplane.model.values import Json
from gpuplane.write.spelling import camel_case, timestamp
from gpuplane.write.terminal import one_line, padded

_OF_THE_OWNER = ("tenant", "cost-center", "environment")
_FIGURES = ("allocatedHours", "busyHours", "unmeasuredHours", "cost", "knownCost", "unpricedHours")
_PATHS = {
    "golden": "on golden paths",
    "escapeHatch": "through the escape hatch",
    "unknown": "of no known type",
    "unattributed": "outside any tenant",
}
_LOST = {"kube-state-metrics": "no GPUs are", "dcgm-exporter": "GPUs claimed through DRA are not"}
_LISTED_GAPS = 10


def bill_text(bill: Bill, by: Sequence[str]) -> str:
    period = bill.period
    lines = [
        f"{', '.join(bill.clusters)}: from {_minute(period.start)} up to, not including, {_minute(period.end)} UTC"
    ]
    if bill.usage:
        heads = [name.replace("-", " ").upper() for name in by]
        rows = [[*heads, "GPU HOURS", "BUSY", "UNMEASURED", "COST"]]
        rows += [[*_shown(names), *_cells(each)] for names, each in bill.rows(by)]
        rows.append(["total", *[""] * (len(by) - 1), *_cells(Sum(bill.usage))])
        total = Sum(bill.usage).allocated
        shares = [
            f"{bill.hours_on(path) / total:.1%} {_PATHS[path]}"
            for path in PATHS
            if path in PATHS[:2] or bill.hours_on(path)
        ]
        table = map("  ".join, padded(rows, right=range(len(by), len(rows[0]))))
        lines += ["", *table, "", f"GPU hours: {', '.join(shares)}."]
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
    return f"  {gap.cluster}: {when}. Without {gap.source}, {_LOST[gap.source]} counted."


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _shown(names: Mapping[str, str | None]) -> list[str]:
    """The brackets keep these apart from a tenant or component of the same name."""
    return [
        one_line(value) if value else "(unattributed)" if name in _OF_THE_OWNER else "(unknown)"
        for name, value in names.items()
    ]


def _cells(each: Sum) -> list[str]:
    money = f"{each.known_cost:,.2f}"
    if each.unpriced:
        money = "unknown" if each.unpriced == each.allocated else f"{money} + unknown"
    busy = "unknown" if each.busy is None else f"{each.busy:,.2f}"
    return [f"{each.allocated:,.2f}", busy, f"{each.unmeasured:,.2f}", money]


def bill_data(bill: Bill, by: Sequence[str]) -> Json:
    total = Sum(bill.usage).allocated
    hours = {path: bill.hours_on(path) for path in PATHS if total}
    paths = {path: {"hours": round(own, 4), "share": round(own / total, 4)} for path, own in hours.items()}
    return {
        **_span(bill.period),
        "clusters": list(bill.clusters),
        "complete": not bill.gaps,
        "rows": [
            {**{camel_case(name): value for name, value in names.items()}, **_figures(each)}
            for names, each in bill.rows(by)
        ],
        "total": _figures(bill.total) if bill.total else None,
        "paths": paths or None,
        "gaps": [
            {
                "cluster": gap.cluster,
                "source": gap.source,
                **_span(gap.period),
                "hours": round(gap.period.hours, 4),
            }
            for gap in bill.gaps
        ],
    }


def _span(period: Period) -> Json:
    return {"from": timestamp(period.start), "to": timestamp(period.end)}


def _figures(each: Sum) -> Json:
    cost = None if each.unpriced else each.known_cost
    values = (each.allocated, each.busy, each.unmeasured, cost, each.known_cost, each.unpriced)
    return {name: value and round(value, 4) for name, value in zip(_FIGURES, values, strict=True)}


def bill_csv(bill: Bill, by: Sequence[str]) -> str:
    """Gaps are rows too, so that the file cannot be taken for complete. It has no total to be summed by mistake."""
    names = list(map(camel_case, by))
    columns = dict.fromkeys(
        ["record", "from", "to", *names, *_FIGURES, "gapCluster", "gapSource", "gapHours"]
    )
    rows = [
        {
            "record": "usage",
            **_span(bill.period),
            **dict(zip(names, _shown(key), strict=True)),
            **_figures(each),
        }
        for key, each in bill.rows(by)
    ]
    for gap in bill.gaps:
        about = {"gapCluster": gap.cluster, "gapSource": gap.source, "gapHours": round(gap.period.hours, 4)}
        rows.append({"record": "gap", **_span(gap.period), **about})
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts with one of these signs, and in some locales ends a cell at `;`."""
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", value) if isinstance(value, str) else value
