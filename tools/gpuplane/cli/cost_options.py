"""The flags of `cost`."""

import re
from argparse import ArgumentTypeError
from datetime import UTC, datetime

from gpuplane.cli.commands import Commands
from gpuplane.live.cost.dimensions import DIMENSIONS

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:00)?(Z|[-+]\d\d:\d\d)?)?")
_FIRST_YEAR = 2000


def add_cost_command(commands: Commands) -> None:
    summary = "report GPU hours and what they cost, from Prometheus"
    month = "--from 2026-03-01 --to 2026-04-01"
    examples = (month, f"{month} --by cost-center --format csv")
    command = commands.add("cost", "cost:cost", summary, examples, ("text", "json", "csv"))
    help = "the start, included: a date or a time, in UTC unless it has an offset"
    command.add_argument("--from", dest="start", metavar="TIME", type=_time, required=True, help=help)
    help = "the end, not included: for all of March, give April 1"
    command.add_argument("--to", dest="end", metavar="TIME", type=_time, required=True, help=help)
    help = f"any of {', '.join(DIMENSIONS)}, with commas; default: tenant,hardware"
    command.add_argument("--by", metavar="NAMES", type=_dimensions, action="extend", default=[], help=help)
    for flag, what in (("--env", "environment"), ("--cluster", "cluster")):
        command.add_argument(flag, action="append", default=[], help=f"only this {what}; may be repeated")
    help = "may be repeated; default: the url of the Cluster's add-on prometheus-operator"
    command.add_argument(
        "--prometheus", metavar="[CLUSTER=]URL", type=_url, action="append", default=[], help=help
    )
    help = "for each request; default: %(default)s"
    command.add_argument("--timeout", metavar="SECONDS", type=_seconds, default=60, help=help)


def _time(text: str) -> datetime:
    try:
        if _TIME.fullmatch(text) and (time := datetime.fromisoformat(text)).year >= _FIRST_YEAR:
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise ArgumentTypeError(
        f"{text!r} is not a date or a whole minute since {_FIRST_YEAR}, such as 2026-03-01 or 2026-03-01T14:30"
    )


def _dimensions(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in DIMENSIONS:
            raise ArgumentTypeError(f"{name!r} is not one of {', '.join(DIMENSIONS)}")
    return names


def _url(text: str) -> tuple[str | None, str]:
    match = re.fullmatch("([-a-z0-9]+)=(.*)", text)
    return (match[1], match[2]) if match else (None, text)


def _seconds(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,3}", text):
        raise ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
    return int(text)
