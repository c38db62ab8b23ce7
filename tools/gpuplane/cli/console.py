"""Gives handlers the repository and the date, and prints their results.

`--help` imports this module, so whatever is slow to import is imported inside a function.
"""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, TextIO, TypeVar

from gpuplane.model.errors import RefusalError, UsageError

if TYPE_CHECKING:
    from pathlib import Path

    from gpuplane.model.findings import Finding

_Result = TypeVar("_Result")

INTERRUPTED = 130


def repository(arguments: Namespace) -> "Path":
    """Returns the folder of the sources, or raises UsageError if there is none."""
    if root := find_repository(arguments):
        return root
    raise UsageError(
        "there is no platform/ in this folder or any above it. Run this in a repository, or give --repo.\n"
        "To start one: gpuplane init DIR"
    )


def published_repository(arguments: Namespace) -> "Path":
    """Like `repository`, for a command that reads only what is published. Its repository may be a URL."""
    from gpuplane.engines.programs import cache_folder
    from gpuplane.git.remote_copy import copy_of, is_url

    arguments.repo = arguments.repo or os.environ.get("GPUPLANE_REPO") or None
    if arguments.repo and is_url(arguments.repo):
        return copy_of(arguments.repo, cache_folder() / "repositories")
    if root := find_repository(arguments):
        return root
    raise UsageError("which platform? Set GPUPLANE_REPO to its repository's URL, or give --repo.")


def find_repository(arguments: Namespace) -> "Path | None":
    """Returns --repo, or else the nearest folder upwards that contains platform/."""
    from pathlib import Path

    if arguments.repo is not None:
        if "://" in arguments.repo or arguments.repo.startswith("git@"):
            raise UsageError("this command needs a clone: --repo must be its folder, and not a URL")
        if not (Path(arguments.repo) / "platform").is_dir():
            raise UsageError(f"{arguments.repo} has no platform/ folder")
        return Path(arguments.repo).resolve()
    # A tenant may be called platform. That does not make tenants/ a repository.
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "platform").is_dir() and not (folder / "platform" / "tenant.yaml").exists():
            return folder
    return None


def today() -> date:
    return datetime.now(UTC).date()


def use_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def confirm(question: str) -> None:
    """Asks a question, and raises RefusalError unless someone at a terminal says yes."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise RefusalError(f"nothing was changed, as confirming needs a terminal:\n{question} Add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RefusalError("nothing was changed")


def tell(*lines: str) -> None:
    """Prints what gpuplane has to say on standard error, so that standard output has only a run's own."""
    from gpuplane.write.terminal import one_line

    print(*map(one_line, lines), sep="\n", file=sys.stderr, flush=True)


def write_log(line: bytes) -> None:
    """Prints a line of a log. A file or a pipe gets its bytes, and a terminal only its text and colours."""
    from gpuplane.write.terminal import log_line

    sys.stdout.buffer.write(log_line(line.decode(errors="replace")).encode() if sys.stdout.isatty() else line)
    sys.stdout.buffer.flush()


def print_json(data: object, indent: int | None = 2) -> None:
    import json

    print(json.dumps(data, indent=indent), flush=True)


def print_result(
    result: _Result,
    format: str,
    json: Callable[[_Result], object],
    text: Callable[[_Result, bool], str],
    **others: Callable[[_Result], str],
) -> None:
    """Prints a result with the function that is named like the format. `text` is told whether to use colour."""
    if format == "json":
        print_json(json(result))
    else:
        print(text(result, use_colour()) if format == "text" else others[format](result), end="")


def print_findings(
    findings: "Sequence[Finding]", format: str, success: str, failure: str = "Refused, and nothing written"
) -> int:
    """Prints findings and returns the exit status. In text, the last line starts with `success` or `failure`."""
    from gpuplane.model.findings import has_errors
    from gpuplane.write.findings_data import as_github, as_json, as_junit, as_sarif
    from gpuplane.write.findings_text import as_text, tally
    from gpuplane.write.terminal import styled

    refused, colour = has_errors(findings), use_colour()
    if format in ("json", "sarif"):
        print_json(as_json(findings) if format == "json" else as_sarif(findings))
    elif format == "junit":
        print(as_junit(findings), end="")
    else:
        print(as_text(findings, colour), as_github(findings) if format == "github" else "", sep="", end="")
        passed = f"{success}, with {tally(findings)}." if findings else f"{success}."
        verdict, style = (f"{failure}: {tally(findings)}.", "error") if refused else (passed, "good")
        print(styled(verdict, style, colour))
    return int(refused)
