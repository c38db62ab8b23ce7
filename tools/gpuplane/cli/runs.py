"""The commands for runs that are in a cluster, submitted or published: `runs`, `logs` and `cancel`."""

from argparse import Namespace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gpuplane.cli.commands import (
    Commands,
    add_cluster_options,
    add_fetch_option,
    count,
    name,
    run_name,
    selection,
)
from gpuplane.cli.console import (
    INTERRUPTED,
    print_json,
    published_repository,
    tell,
    today,
    use_colour,
    write_log,
)

if TYPE_CHECKING:
    from gpuplane.live.status.observer import Observer


def add_commands(commands: Commands) -> None:
    summary = "list a tenant's runs: who started what and when, the outcome, GPU hours and cost"
    runs = commands.add("runs", _runs, summary, ("nlp --env dev", "nlp --env dev --mine"))
    runs.add_argument("tenant", metavar="TENANT", type=name, help="whose runs to list")
    runs.add_argument("--mine", action="store_true", help="only those that you have submitted")

    examples = ("nlp/train-x7k2p --env dev -f", "nlp/sft-run --env prod --rank 0 --previous")
    logs = commands.add(
        "logs", _logs, "show the logs of every pod of a run or a service", examples, formats=()
    )
    help = "go on through queueing, retries and preemptions, until the run ends"
    logs.add_argument("-f", "--follow", action="store_true", help=help)
    logs.add_argument(
        "--previous", action="store_true", help="show earlier attempts, as far as the cluster has them"
    )
    one = logs.add_mutually_exclusive_group()
    one.add_argument("--rank", type=count, metavar="N", help="only this pod of a gang")
    one.add_argument("--trial", type=count, metavar="N", help="only this trial of a sweep")
    logs.add_argument("--container", metavar="NAME", help="another container than the main one")
    logs.add_argument("--tail", type=count, metavar="N", help="start with the last N lines of each pod")

    examples = ("nlp/train-x7k2p --env dev", "nlp/sft-run --env prod")
    cancel = commands.add("cancel", _cancel, "end a run, whether it was submitted or published", examples)

    for parser in (logs, cancel):
        parser.add_argument(
            "target", metavar="TENANT/RUN", type=run_name, help="a run's name, or a component's"
        )
    for parser in (runs, logs, cancel):
        add_cluster_options(parser)
        add_fetch_option(parser)


def _observer(arguments: Namespace, tenant: str) -> "Observer":
    from gpuplane.live.desired import tenant_state
    from gpuplane.live.status.observer import Observer, Query

    root = published_repository(arguments)
    desired = tenant_state(root, arguments.env, tenant, today(), arguments.fetch)
    return Observer(Query(root, selection(arguments), tenant, None, arguments.fetch), today(), desired)


def _runs(arguments: Namespace) -> int:
    from gpuplane.live.runs.listing import as_data, as_text, list_runs

    observer, now = _observer(arguments, arguments.tenant), datetime.now(UTC)
    runs = list_runs(observer, now, only_mine=arguments.mine)
    if arguments.format == "json":
        print_json(as_data(runs, arguments.env, now))
    elif runs:
        print(as_text(runs, now, use_colour()))
    else:
        print(f"{arguments.tenant} has no runs{' of yours' * arguments.mine} in {arguments.env}.")
    return 0


def _logs(arguments: Namespace) -> int:
    from gpuplane.live.runs.follow import Choice, Logs
    from gpuplane.live.runs.target import DeletedError, find_target
    from gpuplane.live.runs.waiting import described

    tenant, run = arguments.target
    choice = Choice(arguments.previous, arguments.rank, arguments.trial, arguments.container, arguments.tail)
    logs = Logs(find_target(_observer(arguments, tenant), run), choice, write_log, tell)
    if not arguments.follow:
        logs.show()
        return 0
    try:
        tell(described(logs.follow()))
    except DeletedError as error:
        tell(str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _cancel(arguments: Namespace) -> int:
    from gpuplane.live.runs.cancel import cancel
    from gpuplane.live.runs.target import find_target
    from gpuplane.live.runs.waiting import described
    from gpuplane.write.terminal import one_line

    tenant, name = arguments.target
    result = cancel(find_target(_observer(arguments, tenant), name))
    run = result.run
    if arguments.format == "json":
        print_json({"tenant": tenant, "name": run.name, "phase": run.state.phase, "outcome": result.outcome})
    elif result.outcome == "ended":
        print(one_line(f"There is nothing to cancel. {described(run)}"))
    else:
        print(
            one_line(f"Cancelled {tenant}/{run.name}.")
            + " Its pods and their logs are deleted." * bool(run.pods)
        )
        if run.is_scheduled:
            print("Its schedule goes on.")
        elif run.expected:
            again = f"gpuplane rerun {tenant}/{run.component} --env {arguments.env}"
            print(f"It stays cancelled until it is edited. To start it again: {again}")
    return 0
