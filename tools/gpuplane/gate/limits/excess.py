"""Describes a value that is past a limit."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpuplane.model.findings import KeyPath


@dataclass(frozen=True)
class Excess:
    path: KeyPath
    """The place of the value in its object."""
    message: str
    help: str
    fields: tuple[str, ...] = ()
    """The parameters to point at, if its author did not type the value itself."""


def above(
    path: KeyPath, what: str, amount: int, most: int, who: str, help: str, *fields: str
) -> Iterator[Excess]:
    """Yields an excess if `amount` is more than `most`. `what` has `{}` for the amount, and `who` sets the limit."""
    if amount > most:
        yield Excess(
            path, f"{what.replace('{}', f'{amount:,}', 1)}, and {who} takes at most {most:,}", help, fields
        )
