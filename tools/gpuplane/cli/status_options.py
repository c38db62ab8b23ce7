"""The flags of `status`, `rerun` and `retire`."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence

from gpuplane.cli.cluster_options import add_cluster_options

_TARGET = re.compile("([a-z0-9][-a-z0-9]*)(?:/([a-z0-9][-a-z0-9]*)?)?")


def add_status_commands(command: Callable[[str, str, str, Sequence[str]], ArgumentParser]) -> None:
    summary = "say what is running, and what waits and why"
    status = command("status", "status:status", summary, ("--env prod", "nlp/sft-run --env prod --watch"))
    status.add_argument("--watch", action="store_true", help="keep showing changes, until Ctrl-C")

    rerun = command("rerun", "runs:rerun", "start a run or a notebook again", ("nlp/sandbox --env dev",))
    rerun.add_argument("target", metavar="TENANT/COMPONENT", type=_component)
    rerun.add_argument("--yes", action="store_true", help="do not ask before ending a run that is under way")

    summary = "mark finished runs as stopped in their source files"
    retire = command("retire", "runs:retire", summary, ("nlp --env prod", "--env prod --dry-run"))
    retire.add_argument("--dry-run", action="store_true", help="say what would be marked, and change no file")

    for each in (status, retire):
        help = "default: every tenant that you may see"
        each.add_argument(
            "target", metavar="TENANT[/COMPONENT]", nargs="?", type=_target, default=(None, None), help=help
        )
    for each in (status, rerun, retire):
        add_cluster_options(each)
        help = "take the release that this clone has, without asking the remote"
        each.add_argument("--no-fetch", dest="fetch", action="store_false", help=help)


def _target(text: str) -> tuple[str, str | None]:
    if not (match := _TARGET.fullmatch(text)):
        raise ArgumentTypeError(f"{text!r} is not a tenant's name, or TENANT/COMPONENT")
    return match[1], match[2]


def _component(text: str) -> tuple[str, str]:
    tenant, component = _target(text)
    if component is None:
        raise ArgumentTypeError(f"name the component too, as in {tenant}/NAME")
    return tenant, component
