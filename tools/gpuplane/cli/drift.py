"""`drift` and `apply`."""

import sys
from argparse import Namespace

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import confirm, print_json, repository, today, use_colour
from gpuplane.live.desired import Fetch, desired_state
from gpuplane.live.drift.apply import carry_out
from gpuplane.live.drift.apply_refusals import require_permitted
from gpuplane.live.drift.report import drift_data, drift_text, outcomes_data, outcomes_text
from gpuplane.live.drift.survey import survey
from gpuplane.model.errors import OutsideError
from gpuplane.write.terminal import counted


def drift(arguments: Namespace) -> int:
    fetch: Fetch = "try" if arguments.fetch else "never"
    desired = desired_state(repository(arguments), arguments.env, today(), fetch)
    drifts = [each.drift for each in survey(desired, selection(arguments))]
    if arguments.format == "json":
        print_json(drift_data(desired.env, desired.commit, drifts))
    else:
        print(drift_text(desired.env, desired.commit, drifts, use_colour()), end="")
    return int(any(each.actions for each in drifts))


def apply(arguments: Namespace) -> int:
    fetch: Fetch = "must" if arguments.fetch else "never"
    desired = desired_state(repository(arguments), arguments.env, today(), fetch)
    surveys, as_text = survey(desired, selection(arguments)), arguments.format == "text"
    require_permitted(desired.platform.environments[desired.env], surveys)
    drifts = [each.drift for each in surveys]
    count = sum(action.is_automatic for each in drifts for action in each.actions)
    asks = count and not arguments.yes
    if as_text or asks:
        shown = drift_text(desired.env, desired.commit, drifts, as_text and use_colour())
        print(shown, file=sys.stdout if as_text else sys.stderr, flush=True)
    if asks:
        confirm(f"Carry out {counted(count, 'action')} in {desired.env}?")
    report, results = drift_data(desired.env, desired.commit, drifts), set()
    for each, cluster in zip(surveys, report["clusters"], strict=True):
        outcomes = carry_out(each, desired.env)
        results |= {outcome.result for outcome in outcomes}
        cluster["actions"] = outcomes_data(outcomes)
        if as_text:
            print(*outcomes_text(each.drift.cluster, outcomes), sep="\n", flush=True)
    if not as_text:
        print_json(report)
    return OutsideError.exit_code if "failed" in results else int("left" in results)
