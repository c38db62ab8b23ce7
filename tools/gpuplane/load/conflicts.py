"""Finds the markers that git leaves in a file after a merge conflict."""

import re

from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin, Span

# Git writes markers at the start of a line, and an editor may indent them. Text such as a prompt can hold indented
# lines that only look like markers, so an indented one counts only with a label that git itself writes.
_MARKER = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:<{7}|>{7}|\|{7}|[ \t]+<{7} (?:HEAD|Updated upstream|ours))(?![^\s:])",
    re.MULTILINE,
)


def merge_conflict(path: str, content: bytes, tenant: str | None = None) -> Finding | None:
    """Returns a finding at the first conflict marker of a file, if it has one."""
    if not (any(sign * 7 in content for sign in (b"<", b">", b"|")) and (marker := _MARKER.search(content))):
        return None
    span = Span(content.count(b"\n", 0, marker.start()) + 1)
    message = "this line is a marker of an unresolved merge conflict"
    help = (
        "keep the lines that you want, and remove those that start with <<<<<<<, =======, ||||||| or >>>>>>>"
    )
    return Finding(rules.MERGE_CONFLICT, message, Origin(path), help, tenant=tenant, span=span)
