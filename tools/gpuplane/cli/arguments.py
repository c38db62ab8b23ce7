"""The commands and their flags."""

import re
from argparse import ArgumentParser, ArgumentTypeError

from gpuplane import __version__
from gpuplane.cli.authoring_options import add_authoring_commands
from gpuplane.cli.cluster_options import add_cluster_options
from gpuplane.cli.commands import Commands, add_repo_option, name
from gpuplane.cli.cost_options import add_cost_options
from gpuplane.cli.help_options import add_help_commands
from gpuplane.cli.import_options import add_import_command
from gpuplane.cli.site_options import add_site_command
from gpuplane.cli.status_options import add_status_commands

FINDING_FORMATS = ("text", "json", "github", "sarif", "junit")
_PLAN_FORMATS = ("text", "json", "markdown")


def parser() -> ArgumentParser:
    root = ArgumentParser(
        prog="gpuplane",
        description="Run a shared GPU cluster from git.",
        epilog="Exit status: 0 success, 1 refusal, 2 misuse, 3 failure of something outside.",
    )
    root.add_argument("--version", action="version", version=f"gpuplane {__version__}")
    add_repo_option(root, None)
    commands = Commands(root)
    command = commands.add

    check = command(
        "check", "gate:check", "run the whole gate", ("", "--env prod --format json"), FINDING_FORMATS
    )
    _gate_options(check)
    check.add_argument("--base", metavar="REF", help="fail only on what the change since this commit brings")

    summary = "run the gate, then write each environment's manifests"
    render = command("render", "gate:render", summary, ("--out rendered",), FINDING_FORMATS)
    render.add_argument("--out", metavar="DIR", required=True, help="writes DIR/ENV/; on a refusal, nothing")
    _gate_options(render)

    summary = "say what a change does, in consequences and then as a diff"
    plan = command("plan", "releases:plan", summary, ("--base origin/main",), _PLAN_FORMATS)
    plan.add_argument("--base", metavar="REF", required=True, help="the branch that the change is for")
    _env_option(plan)
    plan.add_argument("--no-diff", dest="diff", action="store_false", help="only the consequences")

    summary = "release the main branch to an environment that follows it"
    publish = command("publish", "releases:publish", summary, ("dev --dry-run", "dev --push"), _PLAN_FORMATS)
    _release_options(publish)
    publish.add_argument("--ref", default="HEAD", help="the commit of the main branch; default: HEAD")
    publish.add_argument("--resume", action="store_true", help="end the hold that a rollback began")
    publish.add_argument(
        "--rewritten", action="store_true", help="accept a main branch whose history was rewritten"
    )

    summary = "release what the environment before it runs"
    promote = command(
        "promote",
        "releases:promote",
        summary,
        ("staging --push", "prod --tenant nlp --dry-run"),
        _PLAN_FORMATS,
    )
    _release_options(promote)
    part = promote.add_mutually_exclusive_group()
    part.add_argument("--tenant", type=name, help="only this tenant's components")
    part.add_argument("--platform", action="store_true", help="only what the platform team reviews")

    summary = "go back to the release before, leaving runs and volumes as they are"
    rollback = command(
        "rollback", "releases:rollback", summary, ("dev --push", "prod --tenant nlp"), _PLAN_FORMATS
    )
    _release_options(rollback)
    rollback.add_argument("--tenant", type=name, help="only this tenant's components")

    history = command(
        "history", "releases:history", "show what environments run, and what waits", ("", "prod")
    )
    history.add_argument("environment", metavar="ENV", nargs="?", type=name, help="default: all")
    history.add_argument(
        "--limit", type=_count, default=10, help="how many releases to list; default: %(default)s"
    )

    history.add_argument("--names", action="store_true", help="only list the environments, opening no branch")

    summary = "render a release again, and find any edit by hand"
    verify = command(
        "verify", "releases:verify", summary, ("prod", "prod --ref promote/prod/all"), FINDING_FORMATS
    )
    verify.add_argument("environment", metavar="ENV", type=name)
    verify.add_argument("--ref", help="a proposal or an earlier commit; default: the tip of env/ENV")

    add_status_commands(commands)

    summary = "show how the clusters differ from what is published, field by field"
    _drift_options(command("drift", "drift:drift", summary, ("--env prod", "--env dev --format json")))

    summary = "undo the drift, in clusters without Argo CD"
    apply = command("apply", "drift:apply", summary, ("--env dev", "--env prod --cluster onprem --yes"))
    _drift_options(apply)
    apply.add_argument("--yes", action="store_true", help="do not ask first")

    summary = "hold the declared nodes, add-ons and settings against the clusters"
    add_cluster_options(command("doctor", "doctor:doctor", summary, ("--env prod",)))

    summary = "report GPU hours and what they cost, from Prometheus"
    month = "--from 2026-03-01 --to 2026-04-01"
    examples = (month, f"{month} --by cost-center --format csv")
    add_cost_options(command("cost", "cost:cost", summary, examples, ("text", "json", "csv")))

    schemas = commands.group("schemas", "store schemas, for the gate or for editors")
    summary = "store the schemas of the clusters' custom kinds, so that the gate checks them offline"
    add_cluster_options(schemas.add("pull", "schemas:pull", summary, ("--env prod",)))

    command("codeowners", "gate:codeowners", "write CODEOWNERS from the owners in the sources", ("",))
    add_authoring_commands(commands)
    add_help_commands(commands, schemas)
    add_import_command(commands)
    add_site_command(commands)
    return root


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise ArgumentTypeError(f"{text!r} is not a number above zero")
    return int(text)


def _release_options(command: ArgumentParser) -> None:
    command.add_argument("environment", metavar="ENV", type=name)
    command.add_argument("--push", action="store_true", help="build on the remote's branch, and push to it")
    command.add_argument("--dry-run", action="store_true", help="print the plan, and move no branch")


def _drift_options(command: ArgumentParser) -> None:
    add_cluster_options(command)
    help = "take the release that this clone has, without asking the remote"
    command.add_argument("--no-fetch", dest="fetch", action="store_false", help=help)


def _env_option(command: ArgumentParser) -> None:
    command.add_argument("--env", action="append", default=[], help="only this environment; may be repeated")


def _gate_options(command: ArgumentParser) -> None:
    _env_option(command)
    command.add_argument("--opa-url", metavar="URL", help="ask this OPA server instead of running opa")
