"""Proposes ways to write one value into a YAML text, in that text's own style. The caller checks which one works."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from gpuplane.authoring.source_nodes import Node
from gpuplane.model.values import Plain
from gpuplane.write.yaml_text import quoted, scalar

LINE_END = re.compile(r"\r\n|\r|\n|\Z")
Splice = tuple[int, int, str]
"""The start and the end of the text to remove, and the new text, whose lines end with line feeds."""


def meaning_of(value: Any) -> Any:
    """Returns what `Node.meaning` gives for this value once it is written."""
    if isinstance(value, dict):
        return {key: meaning_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(meaning_of, value))
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _inline(value: Any, *, in_flow: bool = True) -> str:
    """Writes a value on one line. `in_flow` says whether it stands inside brackets or braces."""
    if isinstance(value, dict):
        pairs = (f"{_inline(key)}: {_inline(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_inline(item) for item in value)}]"
    if isinstance(value, Plain):
        return str(value)
    if isinstance(value, str):
        return quoted(value) if in_flow and ":" in value else scalar(value)
    return json.dumps(value)


def after_key(value: Any, column: int, step: int) -> str:
    """Returns the text that follows a key's colon, for a key at `column` in a file that indents by `step`."""
    if not (value and isinstance(value, dict)):
        return f" {_inline(value, in_flow=False)}"
    inner = column + step
    lines = (f"\n{' ' * inner}{scalar(key)}:{after_key(item, inner, step)}" for key, item in value.items())
    return "".join(lines)


def _column(text: str, index: int) -> int:
    return index - max(text.rfind("\n", 0, index), text.rfind("\r", 0, index)) - 1


def _line_end(text: str, index: int) -> int:
    return next(LINE_END.finditer(text, index)).start()


def _indent(text: str, trail: Sequence[Node]) -> int:
    """Returns how far this file indents a map within a map."""
    block_maps = [node for node in trail if node.keys and not node.style]
    columns = [_column(text, next(iter(node.keys.values())).start) for node in block_maps]
    return next((inner - outer for outer, inner in pairwise(columns) if inner > outer), 2)


def additions(text: str, trail: Sequence[Node], key: str | int, value: Any) -> Iterator[Splice]:
    """Yields ways to add an entry to the map or list at the end of the trail, the best first."""
    node = trail[-1]
    last = next(reversed(node.children.values()), None)
    if node.style:
        entry = _inline({key: value} if node.kind == "map" else [value])[1:-1]
        yield (last.end, last.end, f", {entry}") if last else (node.end - 1, node.end - 1, entry)
        return
    entry = _new_entry(text, trail, key, value)
    if node.kind == "list":
        end = _line_end(text, node.end)
        yield end, end, entry
        return
    last_key = next(reversed(node.keys.values()))
    # Text after a block scalar can change its final line breaks, so earlier places are tried too.
    for child in reversed(node.children.values()):
        end = _line_end(text, child.end)
        yield end, end, entry
    yield last_key.start, last_key.start, f"{entry.lstrip()}\n{' ' * _column(text, last_key.start)}"


def replacements(text: str, trail: Sequence[Node], key: str | int, value: Any) -> Iterator[Splice]:
    """Yields ways to replace the value at the end of the trail, the best first."""
    parent, old = trail[-2:]
    in_flow = bool(parent.style)
    if type(value) is str and old.style == "'" and value.isprintable():
        yield old.start, old.end, "'" + value.replace("'", "''") + "'"
    if type(value) is str and old.style == '"':
        yield old.start, old.end, quoted(value)
    absent, is_block = old.start == old.end, bool(old.children) and not old.style
    if parent.kind == "map" and not in_flow and (absent or is_block):
        name = parent.keys[key]
        colon = text.index(":", name.end) + 1
        new = after_key(value, _column(text, name.start), _indent(text, trail))
        comment = text[colon : _line_end(text, colon)]
        end = max(_line_end(text, old.end), colon + len(comment))
        if is_block and value and isinstance(value, dict if old.kind == "map" else list):
            start = colon + len(comment)
            yield start, end, "".join(_entries(text, trail, start, value))
        yield colon, end, comment + new if new[0] == "\n" else new + comment
        yield colon, old.end, new
    for lead in (" ", ": ") if absent else ("",):
        yield old.start, old.end, lead + _inline(value, in_flow=in_flow)


def _new_entry(text: str, trail: Sequence[Node], key: str | int, value: Any) -> str:
    """Returns a new entry for the block map or list at the end of the trail, with the line break before it."""
    node = trail[-1]
    if node.kind == "list":
        dash = _column(text, text.rfind("-", 0, node.children[0].start))
        return f"\n{' ' * dash}- {_inline(value, in_flow=False)}"
    column = _column(text, next(reversed(node.keys.values())).start)
    return f"\n{' ' * column}{scalar(str(key))}:{after_key(value, column, _indent(text, trail))}"


def _entries(text: str, trail: Sequence[Node], start: int, value: Any) -> Iterator[str]:
    """Yields a block's new entries. An entry that stays keeps its lines, with the comments above and beside it."""
    old, spans = dict(trail[-1].children), {}
    for key, node in old.items():
        end = _line_end(text, node.end)
        spans[key], start = (start, end), end
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        same = (index for index, node in old.items() if _has_value(node, item))
        kept = key if isinstance(value, dict) else next(same, -1)
        child = old.pop(kept, None)
        if child and _has_value(child, item):
            lines = text[slice(*spans[kept])]
        elif child and child.kind == "scalar" and child.start < child.end:
            first, last = spans[kept]
            lines = text[first : child.start] + _inline(item, in_flow=False) + text[child.end : last]
        else:
            lines = _new_entry(text, trail, key, item)
        yield re.sub(r"\r\n?", "\n", lines)


def _has_value(node: Node, value: Any) -> bool:
    """Returns whether a node already has this value. A quoted "1" is not the number, and a bare 1 is not the text."""
    if node.kind == "scalar" and scalar(node.text) != node.text and bool(node.style) != (type(value) is str):
        return False
    return bool(node.meaning() == meaning_of(value))
