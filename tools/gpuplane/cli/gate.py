"""The commands that run the gate on a working folder: `check` and `render`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from gpuplane.cli.commands import FINDING_FORMATS, Commands, add_repeated_option, non_empty
from gpuplane.cli.console import print_findings, repository, today

if TYPE_CHECKING:
    from gpuplane.pipeline.results import Build


def add_commands(commands: Commands) -> None:
    summary = "run the gate: check the sources against contracts, schemas, quota and policies"
    check = commands.add("check", _check, summary, ("", "--env prod --format json"), FINDING_FORMATS)

    summary = "check the sources, then write each environment's Kubernetes manifests"
    render = commands.add("render", _render, summary, ("--out rendered",), FINDING_FORMATS)
    help = "write the manifests to DIR/ENV/; nothing is written if there are errors"
    render.add_argument("--out", metavar="DIR", type=non_empty, required=True, help=help)

    for parser in (check, render):
        add_repeated_option(parser, "--env", "build only this environment")
        parser.add_argument("--opa-url", metavar="URL", help="evaluate the policies on this OPA server")
    help = "fail only on errors that were introduced since this commit or branch"
    check.add_argument("--base", metavar="REF", type=non_empty, help=help)


def _check(arguments: Namespace) -> int:
    from gpuplane.workspace.check import check
    from gpuplane.workspace.checkout import before_first_commit

    root = repository(arguments)
    if arguments.base is None or (arguments.base == "HEAD" and before_first_commit(root)):
        result = check(root, arguments.env, today(), opa_url=arguments.opa_url)
    else:
        # Imported here because a plain folder needs no git, which is slow to import.
        from gpuplane.workspace.change import Change, check_change

        change = Change.since(root, arguments.base)
        result = check_change(change, arguments.env, today(), opa_url=arguments.opa_url)
    return print_findings(result.findings, arguments.format, f"Passed: {_size(result)}", "Refused")


def _render(arguments: Namespace) -> int:
    from pathlib import Path

    from gpuplane.workspace.check import render

    out = Path(arguments.out)
    result = render(repository(arguments), out, arguments.env, today(), opa_url=arguments.opa_url)
    return print_findings(result.findings, arguments.format, f"Wrote {out}: {_size(result)}")


def _size(result: "Build") -> str:
    from gpuplane.write.terminal import counted

    return (
        f"{counted(result.components, 'component')} of {counted(result.tenants, 'tenant')}, "
        f"{counted(result.objects, 'object')} in {', '.join(result.files)}"
    )
