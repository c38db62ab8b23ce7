"""`drift` and `apply`."""

import sys
from argparse import Namespace

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import agreed, can_ask, repository, today, use_colour
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.operations.applying import carry_out, require_permitted
from gpuplane.operations.desired import desired_state
from gpuplane.operations.drift import survey
from gpuplane.reports.drift import drift_data, drift_text, outcomes_data, outcomes_text
from gpuplane.reports.findings_data import json_text
from gpuplane.reports.terminal import counted


def drift(arguments: Namespace) -> int:
    desired = desired_state(
        repository(arguments), arguments.env, today(), "try" if arguments.fetch else "never"
    )
    drifts = [each.drift for each in survey(desired, selection(arguments))]
    if arguments.format == "json":
        print(json_text(drift_data(desired.env, desired.commit, drifts)), end="")
    else:
        print(drift_text(desired.env, desired.commit, drifts, use_colour()), end="")
    return int(any(each.actions for each in drifts))


def apply(arguments: Namespace) -> int:
    desired = desired_state(
        repository(arguments), arguments.env, today(), "must" if arguments.fetch else "never"
    )
    surveys, as_text = survey(desired, selection(arguments)), arguments.format == "text"
    require_permitted(desired.env, surveys)
    drifts = [each.drift for each in surveys]
    count = sum(action.is_automatic for each in drifts for action in each.actions)
    asks = count and not arguments.yes
    if as_text or asks:
        shown = drift_text(desired.env, desired.commit, drifts, as_text and use_colour())
        print(shown, file=sys.stdout if as_text else sys.stderr, flush=True)
    if asks:
        _confirm(f"Carry out {counted(count, 'action')} in {desired.env}?")
    report, results = drift_data(desired.env, desired.commit, drifts), set()
    for each, cluster in zip(surveys, report["clusters"], strict=True):
        outcomes = carry_out(each, desired.env)
        results |= {outcome.result for outcome in outcomes}
        cluster["actions"] = outcomes_data(outcomes)
        if as_text:
            print(*outcomes_text(each.drift.cluster, outcomes), sep="\n", flush=True)
    if not as_text:
        print(json_text(report), end="")
    return OutsideError.exit_code if "failed" in results else int("left" in results)


def _confirm(question: str) -> None:
    if not can_ask():
        raise UsageError("there is no terminal to ask at, so nothing was changed. Give --yes to go ahead.")
    if not agreed(question):
        raise RefusalError("nothing was changed")
