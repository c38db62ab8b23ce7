"""Declaring a command, with the flags and the kinds of argument that commands share."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Sequence

FINDING_FORMATS = ("text", "json", "github", "sarif", "junit")
_NAME = "[a-z0-9][-a-z0-9]*"


class Commands:
    def __init__(self, parent: ArgumentParser) -> None:
        self._parsers = parent.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        self,
        name: str,
        handler: str,
        summary: str,
        examples: Sequence[str],
        formats: Sequence[str] = ("text", "json"),
    ) -> ArgumentParser:
        """`handler` is MODULE:FUNCTION within this package, which is imported only when the command runs."""
        own = self._parser(name, summary)
        own.epilog = "examples:\n" + "\n".join(f"  {own.prog} {example}".rstrip() for example in examples)
        own.set_defaults(handler=handler)
        if formats:
            own.add_argument("--format", choices=formats, default=formats[0], help="default: %(default)s")
        return own

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        own = self._parsers.add_parser(
            name, help=summary, description=description, formatter_class=RawDescriptionHelpFormatter
        )
        add_repo_option(own, SUPPRESS)
        return own


def add_repo_option(command: ArgumentParser, default: str | None) -> None:
    help = "default: the nearest folder, upwards, that holds platform/"
    command.add_argument("--repo", metavar="DIR", default=default, help=help)


def add_envs_option(command: ArgumentParser) -> None:
    command.add_argument("--env", action="append", default=[], help="only this environment; may be repeated")


def name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ArgumentTypeError(f"{text!r} is not a name, which has lower-case letters, digits and hyphens")
    return text


def given(text: str) -> str:
    """For a value that a script takes from a variable, where an unset one must not mean the default."""
    if not text:
        raise ArgumentTypeError("it is empty")
    return text


def tenant_or_component(text: str) -> tuple[str, str | None]:
    if not (match := re.fullmatch(f"({_NAME})(?:/({_NAME})?)?", text)):
        raise ArgumentTypeError(f"{text!r} is not a tenant's name, or TENANT/COMPONENT")
    return match[1], match[2]


def component_name(text: str) -> tuple[str, str]:
    tenant, component = tenant_or_component(text)
    if component is None:
        raise ArgumentTypeError(f"name both the tenant and the component, as in {tenant}/NAME")
    return tenant, component
