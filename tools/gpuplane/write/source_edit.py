"""Setting one value in a YAML file that people write, and leaving every other byte as it is.

Loading and dumping would respace, requote and reindent, even in ruamel.yaml's round-trip mode. So its parser only
says where things are, the new text is spliced in, and the result is read again to prove that nothing else changed.
"""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import Plain
from gpuplane.write.source_nodes import Node, read_nodes
from gpuplane.write.yaml_text import quoted, scalar

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE_END = re.compile(r"\r\n|\r|\n|\Z")
_Splice = tuple[int, int, str]


class EditError(RefusalError):
    """The message does not name the file, which the caller knows."""


def set_value(content: bytes, document: int, path: KeyPath, value: Any) -> bytes:
    """Replaces the value at `path` in the document of that index, or adds it with the maps that lead to it.

    `value` is JSON data, in which a `Plain` is written unquoted. An index one past a list's end appends.
    """
    mark = next((mark for mark in _ENCODINGS if content.startswith(mark)), b"")
    encoding = _ENCODINGS.get(mark, "utf-8")
    try:
        text = content[len(mark) :].decode(encoding)
        roots = read_nodes(text)
    except ValueError as error:
        raise EditError(f"it is not valid YAML: {error}") from None
    if not path or not 0 <= document < len(roots) or roots[document].kind not in ("map", "list"):
        raise EditError(f"it has no document {document + 1} with a field {_dotted(path)}")
    trail = _follow(roots[document], path)
    found, rest = path[: len(trail) - 1], path[len(trail) - 1 :]
    expected = [root.meaning() for root in roots]
    holder: Any = expected
    *outer, last = (document, *found)
    for step in outer:
        holder = holder[step]
    if rest and not trail[-1].is_null:
        added = _nested(rest[1:], value, path)
        if trail[-1].kind == "list":
            holder[last].append(_meaning(added))
        else:
            holder[last][rest[0]] = _meaning(added)
        splices = _additions(text, trail, rest[0], added)
    else:
        value = _nested(rest, value, path)
        holder[last] = _meaning(value)
        splices = _replacements(text, trail, found[-1], value)
    for start, end, new in splices:
        ending = _LINE_END.findall(text, start)[0] or _LINE_END.findall(text)[0] or "\n"
        edited = text[:start] + new.replace("\n", ending) + text[end:]
        with suppress(ValueError):
            if [root.meaning() for root in read_nodes(edited)] == expected:
                return mark + edited.encode(encoding)
    raise EditError(f"{_dotted(path)} cannot be set without changing something else. Set it by hand.")


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _follow(root: Node, path: KeyPath) -> list[Node]:
    """The nodes along as much of the path as exists."""
    trail = [root]
    for depth, step in enumerate(path):
        node, here = trail[-1], _dotted(path[:depth]) or "the document"
        if node.kind == "alias":
            raise EditError(f"{here} is the alias *{node.anchor}, which others share. Write it out first.")
        if node.is_null:
            break
        if node.kind != ("list" if isinstance(step, int) else "map"):
            raise EditError(f"{here} is not a {'list' if isinstance(step, int) else 'map'}")
        if step not in node.children:
            if isinstance(step, int) and step != len(node.children):
                raise EditError(f"{here} has no item {step}")
            if "<<" in node.children and depth + 1 < len(path) and _inherits(root, node, step):
                raise EditError(f"{here} takes {step} from a merge (<<). Write it out first.")
            break
        trail.append(node.children[step])
    used = {node.anchor for node in root.walk() if node.kind == "alias"}
    replaced = trail[-1].walk() if len(trail) > len(path) else ()
    for node in (*trail, *replaced):
        if node.kind != "alias" and node.anchor in used:
            raise EditError(
                f"{_dotted(path)} is shared through the anchor &{node.anchor}. Write out its aliases first."
            )
    return trail


def _inherits(root: Node, node: Node, key: str | int) -> bool:
    waiting, seen = [node.children["<<"]], set()
    while waiting:
        source = waiting.pop()
        if source.kind == "alias" and source.anchor not in seen:
            seen.add(source.anchor)
            waiting += (each for each in root.walk() if each.anchor == source.anchor)
        elif key in source.keys:
            return True
        else:
            waiting += (child for name, child in source.children.items() if name == "<<" or not source.keys)
    return False


def _nested(steps: KeyPath, value: Any, path: KeyPath) -> Any:
    for step in reversed(steps):
        if isinstance(step, int) and step:
            raise EditError(f"{_dotted(path)} names an item of a list that does not exist")
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _meaning(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _meaning(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_meaning, value))
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _inline(value: Any, *, in_flow: bool) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{_inline(key, in_flow=True)}: {_inline(each, in_flow=True)}" for key, each in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_inline(each, in_flow=True) for each in value)}]"
    if isinstance(value, Plain):
        return str(value)
    if isinstance(value, str):
        return quoted(value) if in_flow and ":" in value else scalar(value)
    return json.dumps(value)


def after_key(value: Any, column: int, step: int) -> str:
    """What follows a key's colon, where the key is at `column`."""
    if not (value and isinstance(value, dict)):
        return f" {_inline(value, in_flow=False)}"
    inner = column + step
    return "".join(
        f"\n{' ' * inner}{scalar(key)}:{after_key(each, inner, step)}" for key, each in value.items()
    )


def _column(text: str, index: int) -> int:
    return index - max(text.rfind("\n", 0, index), text.rfind("\r", 0, index)) - 1


def _line_end(text: str, index: int) -> int:
    return next(_LINE_END.finditer(text, index)).start()


def _step(text: str, trail: Sequence[Node]) -> int:
    """How far this file indents a map within a map."""
    columns = [
        _column(text, next(iter(node.keys.values())).start) for node in trail if node.keys and not node.style
    ]
    return next((inner - outer for outer, inner in pairwise(columns) if inner > outer), 2)


def _additions(text: str, trail: Sequence[Node], key: str | int, value: Any) -> Iterator[_Splice]:
    """The best first."""
    node = trail[-1]
    last = next(reversed(node.children.values()), None)
    if node.style:
        entry = _inline({key: value} if node.kind == "map" else [value], in_flow=True)[1:-1]
        yield (last.end, last.end, f", {entry}") if last else (node.end - 1, node.end - 1, entry)
        return
    if node.kind == "list":
        dash = _column(text, text.rfind("-", 0, node.children[0].start))
        end = _line_end(text, node.end)
        yield end, end, f"\n{' ' * dash}- {_inline(value, in_flow=False)}"
        return
    last_key = next(reversed(node.keys.values()))
    column = _column(text, last_key.start)
    entry = f"{scalar(str(key))}:{after_key(value, column, _step(text, trail))}"
    # Text after a block scalar can change its final line breaks, so earlier places are tried too.
    for child in reversed(node.children.values()):
        end = _line_end(text, child.end)
        yield end, end, f"\n{' ' * column}{entry}"
    yield last_key.start, last_key.start, f"{entry}\n{' ' * column}"


def _replacements(text: str, trail: Sequence[Node], key: str | int, value: Any) -> Iterator[_Splice]:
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
        new = after_key(value, _column(text, name.start), _step(text, trail))
        comment = text[colon : _line_end(text, colon)]
        end = max(old.end, colon + len(comment))
        yield colon, end, comment + new if new[0] == "\n" else new + comment
        yield colon, old.end, new
    for lead in (" ", ": ") if absent else ("",):
        yield old.start, old.end, lead + _inline(value, in_flow=in_flow)
