"""Declares commands, with the flags and argument types that several commands use."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpuplane.cluster.connections import Selection

Handler = Callable[[Namespace], int]
"""Runs a command, and returns its exit status."""

FINDING_FORMATS = ("text", "json", "github", "sarif", "junit")
_FORMAT_HELP = "the output format; default: %(default)s"
_NAME = "[a-z0-9][-a-z0-9]*"


class Commands:
    """The subcommands of `gpuplane`, or of a command such as `gpuplane new`."""

    def __init__(self, parent: ArgumentParser) -> None:
        self._parsers = parent.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        self,
        name: str,
        handler: Handler,
        summary: str,
        examples: Sequence[str],
        formats: Sequence[str] = ("text", "json"),
    ) -> ArgumentParser:
        """Adds a command and returns its parser. Each example is what follows the command's name."""
        parser = self._parser(name, summary)
        lines = (f"  {parser.prog} {example}".rstrip() for example in examples)
        parser.epilog = "\n".join(["examples:", *lines])
        parser.set_defaults(handler=handler)
        if formats:
            parser.add_argument("--format", choices=formats, default=formats[0], help=_FORMAT_HELP)
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        """Adds a command that only has subcommands."""
        return Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        parser = self._parsers.add_parser(
            name, help=summary, description=description, formatter_class=RawDescriptionHelpFormatter
        )
        add_repo_option(parser, SUPPRESS)
        return parser


def add_repo_option(parser: ArgumentParser, default: str | None) -> None:
    help = "the folder of the sources, or for commands on runs their git URL; default: the nearest one with platform/"
    parser.add_argument("--repo", metavar="DIR", default=default, help=help)


def add_repeated_option(parser: ArgumentParser, flag: str, help: str) -> None:
    parser.add_argument(flag, action="append", default=[], help=f"{help}; may be repeated")


def add_cluster_options(parser: ArgumentParser, *, needs_env: bool = True) -> None:
    """Adds the flags that choose live clusters. `selection` reads them."""
    parser.add_argument("--env", required=needs_env, help="the environment whose clusters to connect to")
    parser.add_argument("--cluster", help="connect only to this cluster of the environment")
    help = "the kubeconfig file to use; default: KUBECONFIG, or ~/.kube/config"
    parser.add_argument("--kubeconfig", metavar="FILE", help=help)
    help = "the context to use; default: the Cluster's context, or else the one with its name or server"
    parser.add_argument("--context", metavar="NAME", help=help)


def selection(arguments: Namespace) -> "Selection":
    """Returns the live clusters that the flags of `add_cluster_options` choose."""
    from gpuplane.cluster.connections import Selection

    return Selection(arguments.env, arguments.cluster, arguments.kubeconfig, arguments.context)


def add_fetch_option(parser: ArgumentParser) -> None:
    help = "use the release that this clone has, without fetching from the remote"
    parser.add_argument("--no-fetch", dest="fetch", action="store_false", help=help)


def name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ArgumentTypeError(f"{text!r} is not a valid name: use lower-case letters, digits, hyphens")
    return text


def non_empty(text: str) -> str:
    """Refuses an empty value. It is usually a script's unset variable, which must not mean the default."""
    if not text:
        raise ArgumentTypeError("it is empty")
    return text


def tenant_or_component(text: str) -> tuple[str, str | None]:
    """Parses TENANT or TENANT/COMPONENT."""
    if not (match := re.fullmatch(f"({_NAME})(?:/({_NAME})?)?", text)):
        raise ArgumentTypeError(f"{text!r} is not a tenant's name, or TENANT/COMPONENT")
    return match[1], match[2]


def component_name(text: str) -> tuple[str, str]:
    """Parses TENANT/COMPONENT."""
    tenant, component = tenant_or_component(text)
    if component is None:
        raise ArgumentTypeError(f"name both the tenant and the component, as in {tenant}/NAME")
    return tenant, component


def tenant_or_run(text: str) -> tuple[str, str | None]:
    """Parses TENANT or TENANT/RUN. Another tool's run may have dots in its name."""
    if not (match := re.fullmatch(f"({_NAME})(?:/([a-z0-9][-.a-z0-9]*)?)?", text)):
        raise ArgumentTypeError(f"{text!r} is not a tenant's name, or TENANT/RUN")
    return match[1], match[2]


def run_name(text: str) -> tuple[str, str]:
    """Parses TENANT/RUN."""
    tenant, run = tenant_or_run(text)
    if run is None:
        raise ArgumentTypeError(f"name both the tenant and the run, as in {tenant}/RUN")
    return tenant, run


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def split_command(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns gpuplane's own arguments, and for `run` and `shell` the command that follows `--`."""
    words = (
        word for before, word in pairwise(["", *argv]) if not word.startswith("-") and before != "--repo"
    )
    end = argv.index("--") if "--" in argv and next(words, None) in ("run", "shell") else len(argv)
    return list(argv[:end]), list(argv[end + 1 :])
