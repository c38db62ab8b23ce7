"""The commands and their flags."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence

from gpuplane import __version__

FINDING_FORMATS = ("text", "json", "github", "sarif", "junit")


def parser() -> ArgumentParser:
    root = ArgumentParser(
        prog="gpuplane",
        description="Run a shared GPU cluster from git.",
        epilog="Exit status: 0 success, 1 refusal, 2 misuse, 3 failure of something outside.",
    )
    root.add_argument("--version", action="version", version=f"gpuplane {__version__}")
    _repo(root, None)
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str,
        handler: str,
        summary: str,
        examples: Sequence[str],
        formats: Sequence[str] = ("text", "json"),
    ) -> ArgumentParser:
        own = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog="examples:\n" + "\n".join(f"  gpuplane {name} {example}".rstrip() for example in examples),
            formatter_class=RawDescriptionHelpFormatter,
        )
        own.set_defaults(handler=handler)
        _repo(own, SUPPRESS)
        if formats:
            own.add_argument("--format", choices=formats, default=formats[0], help="default: %(default)s")
        return own

    check = command(
        "check", "gate:check", "run the whole gate", ("", "--env prod --format json"), FINDING_FORMATS
    )
    _gate_options(check)

    summary = "run the gate, then write each environment's manifests"
    render = command("render", "gate:render", summary, ("--out rendered",), FINDING_FORMATS)
    render.add_argument("--out", metavar="DIR", required=True, help="writes DIR/ENV/; on a refusal, nothing")
    _gate_options(render)
    return root


def _repo(command: ArgumentParser, default: str | None) -> None:
    help = "default: the nearest folder, upwards, that holds platform/"
    command.add_argument("--repo", metavar="DIR", default=default, help=help)


def _gate_options(command: ArgumentParser) -> None:
    command.add_argument("--env", action="append", default=[], help="only this environment; may be repeated")
    command.add_argument("--opa-url", metavar="URL", help="ask this OPA server instead of running opa")
