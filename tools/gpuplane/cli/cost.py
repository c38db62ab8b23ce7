"""`cost`."""

import os
from argparse import Namespace
from datetime import UTC, datetime

from gpuplane.cli.console import print_json, repository
from gpuplane.cluster.prometheus import TOKEN_VARIABLE
from gpuplane.live.cost.bill import Question, bill
from gpuplane.live.cost.report import bill_csv, bill_data, bill_text
from gpuplane.live.cost.results import Period
from gpuplane.model.errors import UsageError


def cost(arguments: Namespace) -> int:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    question = Question(
        _period(arguments),
        arguments.env,
        arguments.cluster,
        dict(arguments.prometheus),
        arguments.timeout,
        token,
    )
    result = bill(repository(arguments), question)
    by = arguments.by or ["tenant", "hardware"]
    # Two tenants may each have a component of one name.
    by = list(dict.fromkeys(["tenant", *by] if "component" in by and "tenant" not in by else by))
    if arguments.format == "json":
        print_json(bill_data(result, by))
    else:
        print((bill_csv if arguments.format == "csv" else bill_text)(result, by), end="")
    return 0


def _period(arguments: Namespace) -> Period:
    """It ends now at the latest, because the future is not a gap."""
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    if arguments.start >= arguments.end:
        raise UsageError(
            "--to must be after --from. It is not included, so one day ends with the next day's date."
        )
    if arguments.start >= now:
        raise UsageError(f"--from must be in the past, and it is now {now:%Y-%m-%d %H:%M} UTC")
    return Period(arguments.start, min(arguments.end, now))
