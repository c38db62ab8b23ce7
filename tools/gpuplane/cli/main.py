"""The `gpuplane` program: parses the command line, runs a handler, and turns any failure into an exit code."""

import gc
import io
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence

from gpuplane import __version__
from gpuplane.cli import (
    authoring,
    cost,
    drift,
    gate,
    generated,
    help,
    importing,
    init,
    releases,
    runs,
    site,
    status,
    submitting,
)
from gpuplane.cli.commands import Commands, add_repo_option, component_name, split_command
from gpuplane.cli.console import INTERRUPTED, print_json
from gpuplane.model.errors import GpuplaneError, OutsideError, RefusalError


def parser() -> ArgumentParser:
    """Returns the parser for all commands, in the order in which --help lists them."""
    root = ArgumentParser(
        prog="gpuplane",
        description="Run a shared GPU cluster from git.",
        epilog="Exit status: 0 success, 1 refused, 2 wrong usage, 3 outside failure, such as git or a cluster.",
    )
    root.add_argument("--version", action="version", version=f"gpuplane {__version__}")
    add_repo_option(root, None)
    commands = Commands(root)
    groups = (
        gate,
        releases,
        submitting,
        runs,
        status,
        drift,
        cost,
        generated,
        init,
        authoring,
        help,
        importing,
        site,
    )
    for group in groups:
        group.add_commands(commands)
    return root


def run() -> None:
    """Runs gpuplane as a process of its own, and exits."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # nohup has it ignored.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A build makes millions of small objects and almost no cycles.
    gc.set_threshold(200_000, 50, 50)
    code = main(sys.argv[1:])
    # Python would look for cycles once more as it exits, which can take a fifth of a short command's time.
    gc.freeze()
    sys.exit(code)


def main(argv: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    root = parser()
    if "_ARGCOMPLETE" in os.environ:
        from gpuplane.cli.completion import complete

        complete(root)
    own, command = split_command(argv)
    arguments, rest = root.parse_known_args(own)
    arguments.command = command
    # argparse takes positional arguments only before the first flag.
    if len(rest) == 1 and getattr(arguments, "component", ()) is None and not rest[0].startswith("-"):
        try:
            arguments.component = component_name(rest.pop())
        except ArgumentTypeError as error:
            root.error(str(error))
    if rest and (not hasattr(arguments, "assignments") or any(word.startswith("-") for word in rest)):
        hint = ". A command goes after --" if hasattr(arguments, "code") else ""
        root.error(
            f"unrecognized arguments: {' '.join(w if w.isprintable() else repr(w) for w in rest)}{hint}"
        )
    if rest:
        arguments.assignments = [*arguments.assignments, *rest]
    try:
        from gpuplane.cli.logs import start_logging

        start_logging()
        code: int = arguments.handler(arguments)
        sys.stdout.flush()
    except GpuplaneError as error:
        if isinstance(error, RefusalError) and getattr(arguments, "format", None) == "json":
            print_json({"status": "refused", "error": str(error)})
        return _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except MemoryError:
        return _fail("there is not enough memory", OutsideError.exit_code)
    except BrokenPipeError:
        _drop_output()
        return OutsideError.exit_code
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
            return _fail(f"standard output cannot be written: {error.strerror}", OutsideError.exit_code)
        reason = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        return _fail(reason, OutsideError.exit_code)
    except Exception as error:
        if os.environ.get("GPUPLANE_DEBUG"):
            raise
        message = f"this is a bug in gpuplane: {error!r}\nSet GPUPLANE_DEBUG=1 for the details to report."
        return _fail(message, OutsideError.exit_code)
    return code


def _drop_output() -> None:
    """Discards unwritten output. Python would otherwise flush it again as it exits, and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:
    from gpuplane.write.terminal import one_line

    print("error:", "\n  | ".join(map(one_line, message.split("\n"))), file=sys.stderr)
    return code
