"""`plan`, and the commands on environment branches."""

from argparse import Namespace

from gpuplane.cli.console import print_json, repository, today, use_colour
from gpuplane.cli.findings import report
from gpuplane.model.findings import has_errors
from gpuplane.release.history import history as read_history
from gpuplane.release.plan.compare import plan_change
from gpuplane.release.plan.report import plan_data, plan_markdown, plan_text
from gpuplane.release.publish import Publisher
from gpuplane.release.report import history_data, history_text, outcome_data, outcome_markdown, outcome_text
from gpuplane.release.requests import PLATFORM
from gpuplane.release.results import ReleaseResult
from gpuplane.release.verify import verify as verify_release
from gpuplane.workspace.change import Change


def plan(arguments: Namespace) -> int:
    result = plan_change(Change.since(repository(arguments), arguments.base), arguments.env, today())
    if arguments.format == "json":
        print_json(plan_data(result, with_diff=arguments.diff))
    elif arguments.format == "markdown":
        print(plan_markdown(result, with_diff=arguments.diff), end="")
    else:
        print(plan_text(result, use_colour(), with_diff=arguments.diff), end="")
    return int(has_errors(result.findings))


def publish(arguments: Namespace) -> int:
    options = {"resume": arguments.resume, "rewritten": arguments.rewritten}
    return _report(_publisher(arguments).publish(arguments.environment, arguments.ref, **options), arguments)


def promote(arguments: Namespace) -> int:
    part = PLATFORM if arguments.platform else arguments.tenant
    return _report(_publisher(arguments).promote(arguments.environment, part), arguments)


def rollback(arguments: Namespace) -> int:
    return _report(_publisher(arguments).rollback(arguments.environment, arguments.tenant), arguments)


def history(arguments: Namespace) -> int:
    root, names = repository(arguments), arguments.names
    found = read_history(root, arguments.environment, arguments.limit, with_branches=not names)
    if arguments.format == "json":
        print_json(history_data(found))
    elif names:
        print("".join(f"{each.env}\n" for each in found), end="")
    else:
        print(history_text(found, use_colour()), end="")
    return 0


def verify(arguments: Namespace) -> int:
    commit, findings = verify_release(repository(arguments), arguments.environment, arguments.ref)
    return report(
        findings, arguments.format, f"Verified: {commit[:12]} is what its sources render", "Not verified"
    )


def _publisher(arguments: Namespace) -> Publisher:
    return Publisher(repository(arguments), today(), push=arguments.push, dry_run=arguments.dry_run)


def _report(outcome: ReleaseResult, arguments: Namespace) -> int:
    if arguments.format == "json":
        print_json(outcome_data(outcome))
    elif arguments.format == "markdown":
        print(outcome_markdown(outcome), end="")
    else:
        print(outcome_text(outcome, use_colour()), end="")
    return int(outcome.has_refusal)
