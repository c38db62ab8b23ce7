"""The commands that compare live clusters with git: `drift`, `apply` and `doctor`."""

import sys
from argparse import Namespace

from gpuplane.cli.commands import Commands, add_cluster_options, add_fetch_option, selection
from gpuplane.cli.console import confirm, print_json, repository, today, use_colour
from gpuplane.model.errors import OutsideError


def add_commands(commands: Commands) -> None:
    summary = "show how the clusters differ from what is published, field by field"
    drift = commands.add("drift", _drift, summary, ("--env prod", "--env dev --format json"))

    summary = "make the clusters match what is published, where Argo CD is not used"
    apply = commands.add("apply", _apply, summary, ("--env dev", "--env prod --cluster onprem --yes"))

    for parser in (drift, apply):
        add_cluster_options(parser)
        add_fetch_option(parser)
    apply.add_argument("--yes", action="store_true", help="do not ask for confirmation")

    summary = "compare what is declared with the real clusters, and find what would keep pods from running"
    add_cluster_options(commands.add("doctor", _doctor, summary, ("--env prod",)))


def _drift(arguments: Namespace) -> int:
    from gpuplane.live.desired import desired_state
    from gpuplane.live.drift.report import drift_data, drift_text
    from gpuplane.live.drift.survey import survey

    root = repository(arguments)
    desired = desired_state(root, arguments.env, today(), "try" if arguments.fetch else "never")
    drifts = [cluster.drift for cluster in survey(desired, selection(arguments))]
    if arguments.format == "json":
        print_json(drift_data(desired.env, desired.commit, drifts))
    else:
        print(drift_text(desired.env, desired.commit, drifts, use_colour()), end="")
    return int(any(drift.actions for drift in drifts))


def _apply(arguments: Namespace) -> int:
    from gpuplane.live.desired import desired_state
    from gpuplane.live.drift.apply import carry_out
    from gpuplane.live.drift.apply_refusals import require_permitted
    from gpuplane.live.drift.report import drift_data, drift_text, outcomes_data, outcomes_text
    from gpuplane.live.drift.survey import survey
    from gpuplane.write.terminal import counted

    root = repository(arguments)
    desired = desired_state(root, arguments.env, today(), "must" if arguments.fetch else "never")
    surveys, as_text = survey(desired, selection(arguments)), arguments.format == "text"
    require_permitted(desired.platform.environments[desired.env], surveys)
    drifts = [cluster.drift for cluster in surveys]
    count = sum(action.is_automatic for drift in drifts for action in drift.actions)
    must_ask = count and not arguments.yes
    if as_text or must_ask:
        shown = drift_text(desired.env, desired.commit, drifts, as_text and use_colour())
        print(shown, file=sys.stdout if as_text else sys.stderr, flush=True)
    if must_ask:
        confirm(f"Carry out {counted(count, 'action')} in {desired.env}?")
    report, results = drift_data(desired.env, desired.commit, drifts), set()
    carried_out = carry_out(surveys, desired.env)
    for cluster, outcomes, cluster_report in zip(surveys, carried_out, report["clusters"], strict=True):
        results |= {outcome.result for outcome in outcomes}
        cluster_report["actions"] = outcomes_data(outcomes)
        if as_text:
            print(*outcomes_text(cluster.drift.cluster, outcomes), sep="\n", flush=True)
    if not as_text:
        print_json(report)
    return OutsideError.exit_code if "failed" in results else int("left" in results)


def _doctor(arguments: Namespace) -> int:
    from gpuplane.live.doctor.examine import examine
    from gpuplane.live.doctor.report import checkup_text, checkups_data
    from gpuplane.model.findings import has_errors

    checkups = examine(repository(arguments), selection(arguments), today())
    if arguments.format == "json":
        print_json(checkups_data(checkups))
    else:
        print("\n".join(checkup_text(checkup, use_colour()) for checkup in checkups), end="")
    if any(has_errors(checkup.findings) for checkup in checkups):
        return 1
    forbidden = any(part.forbidden for checkup in checkups for part in checkup.unchecked)
    return OutsideError.exit_code if forbidden else 0
