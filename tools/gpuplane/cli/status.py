"""`status`."""

import json
import sys
import time
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import repository, today, use_colour
from gpuplane.live.status import report as report
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import Status, TenantStatus

_PAUSE = 2.0
_CLEAR = "\x1b[H\x1b[2J"


def query(arguments: Namespace) -> Query:
    tenant, component = arguments.target
    return Query(repository(arguments), selection(arguments), tenant, component, arguments.fetch)


def status(arguments: Namespace) -> int:
    if arguments.watch:
        with suppress(KeyboardInterrupt):
            _watch(Observer(query(arguments), today()), arguments)
    else:
        print(_text(Observer(query(arguments), today()).observe(datetime.now(UTC)), arguments))
    return 0


def _text(found: Status, arguments: Namespace) -> str:
    if arguments.format == "json":
        return json.dumps(report.as_data(found), indent=None if arguments.watch else 2)
    return (report.detail if arguments.target[1] else report.overview)(found, use_colour())


def _watch(observer: Observer, arguments: Namespace) -> None:
    """A terminal is redrawn. Anything else gets a report only when more than the clock has changed."""
    is_text, shown = arguments.format == "text", None
    while True:
        start = time.monotonic()
        found = observer.observe(datetime.now(UTC))
        gist, text = list(map(_gist, found.tenants)), _text(found, arguments)
        if is_text and sys.stdout.isatty():
            print(f"{_CLEAR}{text}\n\nAs of {found.time:%H:%M:%S} UTC. Ctrl-C ends.", flush=True)
        elif gist != shown:
            print(f"As of {found.time:%H:%M:%S} UTC\n{text}\n" if is_text else text, flush=True)
        shown = gist
        # A large or slow cluster is asked less often.
        time.sleep(max(_PAUSE, 3 * (time.monotonic() - start)))


def _gist(tenant: TenantStatus) -> object:
    components = [(each.name, each.state, each.position, each.gpus, each.nodes) for each in tenant.components]
    return tenant.quotas, components
