"""The flags of `plan`, and of the commands on environment branches."""

import re
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from gpuplane.cli.commands import FINDING_FORMATS, Commands, add_envs_option, given, name

_PLAN_FORMATS = ("text", "json", "markdown")


class _Once(Action):
    """argparse would keep the last, and so release less than was asked for without a word."""

    def __call__(self, parser: ArgumentParser, parsed: Namespace, value: object, flag: object = None) -> None:
        if getattr(parsed, self.dest) is not None:
            raise ArgumentError(self, "give one, and run the command again for the next")
        setattr(parsed, self.dest, value)


def add_release_commands(commands: Commands) -> None:
    summary = "say what a change does, in consequences and then as a diff"
    plan = commands.add("plan", "releases:plan", summary, ("--base origin/main",), _PLAN_FORMATS)
    plan.add_argument(
        "--base", metavar="REF", type=given, required=True, help="the branch that the change is for"
    )
    add_envs_option(plan)
    plan.add_argument("--no-diff", dest="diff", action="store_false", help="only the consequences")

    summary = "release the main branch to an environment that follows it"
    publish = _releasing(commands, "publish", summary, ("dev --dry-run", "dev --push"))
    publish.add_argument(
        "--ref", type=given, default="HEAD", help="the commit of the main branch; default: HEAD"
    )
    publish.add_argument("--resume", action="store_true", help="end the hold that a rollback began")
    help = "accept a main branch whose history was rewritten"
    publish.add_argument("--rewritten", action="store_true", help=help)

    summary = "release what the environment before it runs"
    promote = _releasing(commands, "promote", summary, ("staging --push", "prod --tenant nlp --dry-run"))
    part = promote.add_mutually_exclusive_group()
    part.add_argument("--tenant", type=name, action=_Once, help="only this tenant's components")
    part.add_argument("--platform", action="store_true", help="only what the platform team reviews")

    summary = "go back to the release before, leaving runs and volumes as they are"
    rollback = _releasing(commands, "rollback", summary, ("dev --push", "prod --tenant nlp"))
    rollback.add_argument("--tenant", type=name, action=_Once, help="only this tenant's components")

    summary = "show what environments run, and what waits"
    history = commands.add("history", "releases:history", summary, ("", "prod"))
    history.add_argument("environment", metavar="ENV", nargs="?", type=name, help="default: all")
    help = "how many releases to list; default: %(default)s"
    history.add_argument("--limit", type=_count, default=10, help=help)
    history.add_argument("--names", action="store_true", help="only list the environments, opening no branch")

    summary = "render a release again, and find any edit by hand"
    examples = ("prod", "prod --ref promote/prod/all")
    verify = commands.add("verify", "releases:verify", summary, examples, FINDING_FORMATS)
    verify.add_argument("environment", metavar="ENV", type=name)
    verify.add_argument(
        "--ref", type=given, help="a proposal or an earlier commit; default: the tip of env/ENV"
    )


def _releasing(commands: Commands, verb: str, summary: str, examples: Sequence[str]) -> ArgumentParser:
    command = commands.add(verb, f"releases:{verb}", summary, examples, _PLAN_FORMATS)
    command.add_argument("environment", metavar="ENV", type=name)
    command.add_argument("--push", action="store_true", help="build on the remote's branch, and push to it")
    command.add_argument("--dry-run", action="store_true", help="print the plan, and move no branch")
    return command


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise ArgumentTypeError(f"{text!r} is not a number above zero")
    return int(text)
