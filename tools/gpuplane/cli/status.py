"""The commands for components in live clusters: `status`, `rerun` and `retire`."""

import sys
import time
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gpuplane.cli.commands import (
    Commands,
    add_cluster_options,
    add_fetch_option,
    component_name,
    selection,
    tenant_or_component,
)
from gpuplane.cli.console import confirm, print_json, published_repository, repository, today, use_colour

if TYPE_CHECKING:
    from gpuplane.live.status.observer import Query
    from gpuplane.live.status.results import ComponentStatus, Status, TenantStatus

_WATCH_SECONDS = 2.0
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def add_commands(commands: Commands) -> None:
    summary = "show what is running in the clusters, and what is waiting and why"
    status = commands.add("status", _status, summary, ("--env prod", "nlp/sft-run --env prod --watch"))
    status.add_argument("--watch", action="store_true", help="keep showing changes, until Ctrl-C")

    examples = ("nlp/sandbox --env dev", "nlp/rates --env prod --failed")
    rerun = commands.add("rerun", _rerun, "start a run or a notebook again", examples)
    rerun.add_argument("target", metavar="TENANT/COMPONENT", type=component_name, help="what to start again")
    help = "edit a sweep's source, so that only the trials which did not succeed run again"
    rerun.add_argument("--failed", action="store_true", help=help)
    rerun.add_argument("--yes", action="store_true", help="do not ask before ending an unfinished run")

    summary = "mark finished runs as stopped in their source files"
    retire = commands.add("retire", _retire, summary, ("nlp --env prod", "--env prod --dry-run"))
    retire.add_argument("--dry-run", action="store_true", help="show what would be marked, but edit no file")

    for parser in (status, retire):
        help = "only this tenant or component; default: every tenant that you may see"
        parser.add_argument(
            "target", metavar="TENANT[/COMPONENT]", nargs="?", type=tenant_or_component, help=help
        )
    for parser in (status, rerun, retire):
        add_cluster_options(parser)
        add_fetch_option(parser)


def _query(arguments: Namespace) -> "Query":
    from gpuplane.live.status.observer import Query

    tenant, component = arguments.target or (None, None)
    edits_sources = arguments.handler is _retire or getattr(arguments, "failed", False)
    root = repository(arguments) if edits_sources else published_repository(arguments)
    return Query(root, selection(arguments), tenant, component, arguments.fetch)


def _status(arguments: Namespace) -> int:
    from gpuplane.live.status.observer import Observer
    from gpuplane.live.status.report import as_data

    query = _query(arguments)
    if arguments.watch:
        with suppress(KeyboardInterrupt):
            _watch(query, arguments.format)
        return 0
    status = Observer(query, today()).observe(datetime.now(UTC))
    if arguments.format == "json":
        print_json(as_data(status))
    else:
        print(_text(status, query))
    return 0


def _text(status: "Status", query: "Query") -> str:
    from gpuplane.live.status.report import detail, overview

    return (detail if query.component else overview)(status, use_colour())


def _watch(query: "Query", format: str) -> None:
    """Redraws the status on a terminal. Elsewhere, prints it only when more than the time has changed."""
    from gpuplane.live.status.observer import Observer
    from gpuplane.live.status.report import as_data

    observer, shown = Observer(query, today()), None
    while True:
        start = time.monotonic()
        status = observer.observe(datetime.now(UTC))
        state, as_of = list(map(_watched_state, status.tenants)), f"As of {status.time:%H:%M:%S} UTC"
        if format == "text" and sys.stdout.isatty():
            print(f"{_CLEAR_SCREEN}{_text(status, query)}\n\n{as_of}. Ctrl-C ends.", flush=True)
        elif state != shown and format == "text":
            print(f"{as_of}\n{_text(status, query)}\n", flush=True)
        elif state != shown:
            print_json(as_data(status), indent=None)
        shown = state
        # A large or slow cluster is asked less often.
        time.sleep(max(_WATCH_SECONDS, 3 * (time.monotonic() - start)))


def _watched_state(tenant: "TenantStatus") -> object:
    """Returns the parts of a tenant's status that do not change just because time passes."""
    components = [(item.name, item.state, item.position, item.gpus, item.nodes) for item in tenant.components]
    return tenant.quotas, components


def _rerun(arguments: Namespace) -> int:
    from gpuplane.live.runs.rerun import rerun
    from gpuplane.write.terminal import one_line

    def before_ending(run: "ComponentStatus") -> None:
        if not arguments.yes:
            confirm(f"{run.tenant}/{run.component} is {run.state.phase}. End it and start it again?")

    if arguments.failed:
        return _rerun_failed(arguments)
    tenant, component = arguments.target
    result = rerun(_query(arguments), datetime.now(UTC), before_ending)
    deleted = [{"kind": body["kind"], "name": body["metadata"]["name"]} for body in result.run.runs]
    if arguments.format == "json":
        restorer = "argocd" if result.by_argocd else "apply"
        print_json(_identity(result.run) | {"deleted": deleted, "restoredBy": restorer})
        return 0
    for workload in deleted:
        print(one_line(f"Deleted {workload['kind']} {workload['name']} from {result.run.namespace}."))
    env = f"--env {arguments.env}"
    if result.by_argocd:
        print("Argo CD creates it again by itself, and it joins the queue.")
    else:
        print(f"Argo CD does not sync it, so it comes back when the platform team runs: gpuplane apply {env}")
    print(f"To follow it: gpuplane status {tenant}/{component} {env} --watch")
    return 0


def _rerun_failed(arguments: Namespace) -> int:
    from gpuplane.live.runs.failed_trials import rerun_failed
    from gpuplane.write.terminal import counted, one_line

    def before_ending(run: "ComponentStatus") -> None:
        if not arguments.yes:
            confirm(
                f"{run.tenant}/{run.component} is {run.state.phase}, and publishing this edit ends it. "
                "Run its unfinished trials again too?"
            )

    result = rerun_failed(_query(arguments), datetime.now(UTC), before_ending)
    if arguments.format == "json":
        edit = {"trials": result.trials, "file": result.file, "fields": list(result.fields)}
        print_json(_identity(result.run) | edit)
        return 0
    for field, value in result.fields.items():
        written = f"[{', '.join(value)}]" if isinstance(value, list) else value
        print(one_line(f"Set {field}: {written} in {result.file}"))
    print(
        f"Open a pull request. Once it is published, {counted(len(result.trials), 'trial')} will run again,"
    )
    print("and the earlier pods and their logs are deleted.")
    return 0


def _retire(arguments: Namespace) -> int:
    from gpuplane.live.runs.retire import retire
    from gpuplane.write.terminal import counted, one_line

    results = retire(_query(arguments), datetime.now(UTC), dry_run=arguments.dry_run)
    marked, left = [item for item in results if item.field], [item for item in results if not item.field]
    if arguments.format == "json":
        data = {
            "dryRun": arguments.dry_run,
            "marked": [_identity(item.run) | {"file": item.file, "field": item.field} for item in marked],
            "left": [_identity(item.run) | {"file": item.file, "why": item.why_not} for item in left],
        }
        print_json(data)
    else:
        for item in results:
            outcome = f"{item.field}: true in {item.file}" if item.field else f"left alone, as {item.why_not}"
            print(one_line(f"{item.run.tenant}/{item.run.component} {item.run.state.phase}: {outcome}"))
        runs = counted(len(marked), "run")
        if marked and not arguments.dry_run:
            print(
                f"Marked {runs}. Open a pull request. Once it is published, their pods and logs are deleted."
            )
        else:
            print(f"Would mark {runs}." if marked else f"No finished run in {arguments.env} was marked.")
    return int(any(result.refused for result in results))


def _identity(run: "ComponentStatus") -> dict[str, object]:
    return {"tenant": run.tenant, "component": run.component, "name": run.name, "phase": run.state.phase}
