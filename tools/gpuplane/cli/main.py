"""The `gpuplane` command: dispatch, and the exit code for whatever goes wrong."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from gpuplane.cli.arguments import parser
from gpuplane.model.errors import GpuplaneError, OutsideError, RefusalError

_INTERRUPTED = 130


def run() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
    root = parser()
    if "_ARGCOMPLETE" in os.environ:
        import_module("gpuplane.cli.completion").complete(root)
    arguments, rest = root.parse_known_args(argv)
    if rest and (not hasattr(arguments, "assignments") or any(word.startswith("-") for word in rest)):
        root.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        # argparse takes positional arguments only before the first flag.
        arguments.assignments = [*arguments.assignments, *rest]
    try:
        # Each command's module is imported only when it runs, which keeps --help quick.
        from gpuplane.cli.console import print_json, show_progress

        show_progress()
        module, _, function = arguments.handler.partition(":")
        code: int = getattr(import_module(f"gpuplane.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except GpuplaneError as error:
        if isinstance(error, RefusalError) and getattr(arguments, "format", None) == "json":
            print_json({"status": "refused", "error": str(error)})
        return _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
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
        message = f"this is a fault in gpuplane: {error!r}\nSet GPUPLANE_DEBUG=1 for the details to report."
        return _fail(message, OutsideError.exit_code)
    return code


def _drop_output() -> None:
    """Python would otherwise try again as it exits, and end with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:
    from gpuplane.write.terminal import one_line

    print("error:", "\n  | ".join(map(one_line, message.split("\n"))), file=sys.stderr)
    return code
