"""The command `cost`, which reports GPU hours and their price."""

import re
from argparse import ArgumentTypeError, Namespace
from datetime import UTC, datetime

from gpuplane.cli.commands import Commands, add_repeated_option
from gpuplane.cli.console import print_json, repository
from gpuplane.live.cost.dimensions import DIMENSIONS
from gpuplane.model.errors import UsageError

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:00)?(Z|[-+]\d\d:\d\d)?)?")
_FIRST_YEAR = 2000


def add_commands(commands: Commands) -> None:
    summary = "report GPU hours and what they cost, from Prometheus"
    month = "--from 2026-03-01 --to 2026-04-01"
    examples = (month, f"{month} --by cost-center --format csv")
    parser = commands.add("cost", _cost, summary, examples, ("text", "json", "csv"))
    help = "the start of the period: a date or a time, in UTC unless it has an offset"
    parser.add_argument("--from", dest="start", metavar="TIME", type=_time, required=True, help=help)
    help = "the end of the period, which is not included: for all of March, give April 1"
    parser.add_argument("--to", dest="end", metavar="TIME", type=_time, required=True, help=help)
    help = f"group the hours by any of {', '.join(DIMENSIONS)}, separated by commas; default: tenant,hardware"
    parser.add_argument("--by", metavar="NAMES", type=_dimensions, action="extend", default=[], help=help)
    add_repeated_option(parser, "--env", "report only on this environment")
    add_repeated_option(parser, "--cluster", "report only on this cluster")
    help = "the address of Prometheus; may be repeated; default: the url of the add-on prometheus-operator"
    parser.add_argument(
        "--prometheus", metavar="[CLUSTER=]URL", type=_url, action="append", default=[], help=help
    )
    help = "how long to wait for each answer from Prometheus; default: %(default)s"
    parser.add_argument("--timeout", metavar="SECONDS", type=_seconds, default=60, help=help)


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


def _cost(arguments: Namespace) -> int:
    from gpuplane.live.cost.bill import CostQuery, bill
    from gpuplane.live.cost.report import bill_csv, bill_data, bill_text
    from gpuplane.live.cost.results import Period

    period, urls = Period(arguments.start, _end_of_period(arguments)), dict(arguments.prometheus)
    query = CostQuery(period, arguments.env, arguments.cluster, urls, arguments.timeout)
    result = bill(repository(arguments), query)
    by = arguments.by or ["tenant", "hardware"]
    # Components of two tenants may have the same name.
    by = list(dict.fromkeys(["tenant", *by] if "component" in by and "tenant" not in by else by))
    if arguments.format == "json":
        print_json(bill_data(result, by))
    else:
        print((bill_csv if arguments.format == "csv" else bill_text)(result, by), end="")
    return 0


def _end_of_period(arguments: Namespace) -> datetime:
    """Returns --to, or now if that is earlier, so that the future is not reported as missing data."""
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    if arguments.start >= arguments.end:
        raise UsageError(
            "--to must be after --from. It is not included, so one day ends with the next day's date."
        )
    if arguments.start >= now:
        raise UsageError(f"--from must be in the past, and it is now {now:%Y-%m-%d %H:%M} UTC")
    end: datetime = arguments.end
    return min(end, now)
