"""The commands for releases: `plan`, `publish`, `promote`, `rollback`, `history` and `verify`."""

import re
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from gpuplane.cli.commands import (
    FINDING_FORMATS,
    Commands,
    Handler,
    add_repeated_option,
    component_name,
    name,
    non_empty,
)
from gpuplane.cli.console import print_findings, print_result, repository, today
from gpuplane.model.errors import UsageError

if TYPE_CHECKING:
    from gpuplane.release.publish import Publisher
    from gpuplane.release.results import ReleaseResult

_PLAN_FORMATS = ("text", "json", "markdown")


def add_commands(commands: Commands) -> None:
    summary = "show what a change would start, stop and change, and then the diff of the manifests"
    plan = commands.add("plan", _plan, summary, ("--base origin/main",), _PLAN_FORMATS)
    help = "the branch that the change will be merged into"
    plan.add_argument("--base", metavar="REF", type=non_empty, required=True, help=help)
    add_repeated_option(plan, "--env", "plan only this environment")
    plan.add_argument("--no-diff", dest="diff", action="store_false", help="leave out the diff")

    def add_release_command(verb: str, run: Handler, summary: str, examples: Sequence[str]) -> ArgumentParser:
        parser = commands.add(verb, run, summary, examples, _PLAN_FORMATS)
        parser.add_argument("environment", metavar="ENV", type=name, help="the environment to release to")
        help = "fetch the environment's branch first, and push the new release to the remote"
        parser.add_argument("--push", action="store_true", help=help)
        parser.add_argument("--dry-run", action="store_true", help="print the plan, but release nothing")
        return parser

    summary = "release the main branch to an environment that follows it"
    publish = add_release_command("publish", _publish, summary, ("dev --dry-run", "dev --push"))
    _add_component(publish, "publish only this component, even in a version that was rolled back")
    help = "the commit of the main branch to release; default: HEAD"
    publish.add_argument("--ref", type=non_empty, default="HEAD", help=help)
    publish.add_argument("--resume", action="store_true", help="resume publishing after a rollback paused it")
    help = "accept a main branch whose history was rewritten"
    publish.add_argument("--rewritten", action="store_true", help=help)

    summary = "release the previous environment's commits to this one"
    promotions = ("staging --push", "prod --tenant nlp --dry-run", "prod nlp/chat")
    promote = add_release_command("promote", _promote, summary, promotions)
    _add_component(promote, "promote only this component, even in a version that was rolled back")
    part = promote.add_mutually_exclusive_group()
    part.add_argument("--tenant", type=name, action=_Once, help="promote only this tenant's components")
    part.add_argument("--platform", action="store_true", help="promote only the platform, and no components")

    summary = "go back to the previous release, leaving runs and volumes as they are"
    rollback = add_release_command(
        "rollback", _rollback, summary, ("dev --push", "prod --tenant nlp", "prod nlp/chat")
    )
    _add_component(rollback, "roll back only this service")
    rollback.add_argument("--tenant", type=name, action=_Once, help="roll back only this tenant's components")

    summary = "show each environment's releases, and the commits that wait to be released"
    history = commands.add("history", _history, summary, ("", "prod"))
    history.add_argument("environment", metavar="ENV", nargs="?", type=name, help="only this environment")
    help = "how many releases to list; default: %(default)s"
    history.add_argument("--limit", type=_count, default=10, help=help)
    history.add_argument("--names", action="store_true", help="list the environments, without their releases")

    summary = "render a release again from its sources, and report any file that was edited by hand"
    examples = ("prod", "prod --ref promote/prod/all")
    verify = commands.add("verify", _verify, summary, examples, FINDING_FORMATS)
    verify.add_argument("environment", metavar="ENV", type=name, help="the environment to verify")
    help = "the proposal or earlier commit to verify; default: the tip of env/ENV"
    verify.add_argument("--ref", type=non_empty, help=help)


def _add_component(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("component", metavar="TENANT/COMPONENT", nargs="?", type=component_name, help=help)


def _component(arguments: Namespace, *flags: str) -> tuple[str, str] | None:
    """Returns the component that was named, if one was. None of the flags may come with it."""
    component: tuple[str, str] | None = arguments.component
    if component and (given := [flag for flag in flags if getattr(arguments, flag)]):
        raise UsageError(f"give either {'/'.join(component)} or --{given[0]}")
    return component


class _Once(Action):
    """Refuses a flag that is given twice. argparse would keep the last, and silently release too little."""

    def __call__(self, parser: ArgumentParser, parsed: Namespace, value: object, flag: object = None) -> None:
        if getattr(parsed, self.dest) is not None:
            raise ArgumentError(self, "give only one, and run the command again for the next")
        setattr(parsed, self.dest, value)


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise ArgumentTypeError(f"{text!r} is not a number above zero")
    return int(text)


def _plan(arguments: Namespace) -> int:
    from gpuplane.model.findings import has_errors
    from gpuplane.release.plan.compare import plan_change
    from gpuplane.release.plan.report import plan_data, plan_markdown, plan_text
    from gpuplane.workspace.change import Change

    plan = plan_change(Change.since(repository(arguments), arguments.base), arguments.env, today())
    print_result(
        plan,
        arguments.format,
        json=partial(plan_data, with_diff=arguments.diff),
        text=partial(plan_text, with_diff=arguments.diff),
        markdown=partial(plan_markdown, with_diff=arguments.diff),
    )
    return int(has_errors(plan.findings))


def _publish(arguments: Namespace) -> int:
    options = {"resume": arguments.resume, "rewritten": arguments.rewritten}
    only = _component(arguments, *options)
    return _report(
        _publisher(arguments).publish(arguments.environment, arguments.ref, only, **options), arguments
    )


def _promote(arguments: Namespace) -> int:
    from gpuplane.release.requests import PLATFORM

    only = _component(arguments, "tenant", "platform") or (
        PLATFORM if arguments.platform else arguments.tenant,
        None,
    )
    return _report(_publisher(arguments).promote(arguments.environment, *only), arguments)


def _rollback(arguments: Namespace) -> int:
    only = _component(arguments, "tenant") or (arguments.tenant, None)
    return _report(_publisher(arguments).rollback(arguments.environment, *only), arguments)


def _publisher(arguments: Namespace) -> "Publisher":
    from gpuplane.release.publish import Publisher

    return Publisher(repository(arguments), today(), push=arguments.push, dry_run=arguments.dry_run)


def _report(result: "ReleaseResult", arguments: Namespace) -> int:
    from gpuplane.release.report import release_data, release_markdown, release_text

    print_result(result, arguments.format, json=release_data, text=release_text, markdown=release_markdown)
    return int(result.has_refusal)


def _history(arguments: Namespace) -> int:
    from gpuplane.release.history.read import history
    from gpuplane.release.history.report import history_data, history_text

    root = repository(arguments)
    histories = history(root, arguments.environment, arguments.limit, with_branches=not arguments.names)
    if arguments.names and arguments.format == "text":
        print("".join(f"{environment.env}\n" for environment in histories), end="")
    else:
        print_result(histories, arguments.format, json=history_data, text=history_text)
    return 0


def _verify(arguments: Namespace) -> int:
    from gpuplane.release.verify import verify

    commit, findings = verify(repository(arguments), arguments.environment, arguments.ref)
    success = f"Verified: {commit[:12]} matches what its sources render"
    return print_findings(findings, arguments.format, success, "Not verified")
