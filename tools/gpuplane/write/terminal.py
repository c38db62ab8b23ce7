"""Makes text safe to print, so that what authors typed cannot move the cursor or start a new line."""

import re
from collections.abc import Container, Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_HARMLESS = re.compile(r"(\x1b\[[0-9;]*[mK]|[\t\r\n\x08])")
_STYLES = {"error": "1;31", "warning": "1;33", "good": "32", "removed": "31", "frame": "34", "strong": "1"}


def one_line(text: str) -> str:
    """Escapes control characters, and `##[`, which GitHub's runner takes for a command anywhere in a line."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text).replace("##[", "##\\[")


def log_line(text: str) -> str:
    """Escapes what could make a terminal do more than show a program's output. Colours and progress bars stay."""
    pieces = _HARMLESS.split(text)
    safe = "".join(piece if index % 2 else one_line(piece) for index, piece in enumerate(pieces))
    return safe.removesuffix("\n") + "\x1b[0m\n" if "\x1b" in safe else safe


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text


def counted(number: int, noun: str) -> str:
    """Returns a number with its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def padded(rows: Sequence[Sequence[str]], right: Container[int]) -> list[list[str]]:
    """Pads each cell to its column's width. `right` has the indexes of the columns to align to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [(cell.rjust if index in right else cell.ljust)(widths[index]) for index, cell in enumerate(row)]
        for row in rows
    ]
