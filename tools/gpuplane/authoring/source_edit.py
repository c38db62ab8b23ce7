"""Sets one value in a YAML file that people write, and leaves every other byte as it is.

Loading and dumping would respace, requote and reindent, even in ruamel.yaml's round-trip mode. So its parser only
says where things are, the new text is spliced in, and the result is read again to prove that nothing else changed.
"""

import codecs
from contextlib import suppress
from typing import Any

from gpuplane.authoring.source_nodes import Node, read_nodes
from gpuplane.authoring.source_splices import LINE_END, additions, meaning_of, replacements
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import KeyPath

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class EditError(RefusalError):
    """Says why a value cannot be set. The message does not name the file, which the caller knows."""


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
    parent: Any = expected
    *outer, last = (document, *found)
    for step in outer:
        parent = parent[step]
    if rest and not trail[-1].is_null:
        added = nested(path, value, len(found) + 1)
        if trail[-1].kind == "list":
            parent[last].append(meaning_of(added))
        else:
            parent[last][rest[0]] = meaning_of(added)
        splices = additions(text, trail, rest[0], added)
    else:
        value = nested(path, value, len(found))
        parent[last] = meaning_of(value)
        splices = replacements(text, trail, found[-1], value)
    for start, end, new in splices:
        ending = LINE_END.findall(text, start)[0] or LINE_END.findall(text)[0] or "\n"
        edited = text[:start] + new.replace("\n", ending) + text[end:]
        with suppress(ValueError):
            if [root.meaning() for root in read_nodes(edited)] == expected:
                return mark + edited.encode(encoding)
    raise EditError(f"{_dotted(path)} cannot be set without changing something else. Set it by hand.")


def set_whole(field: str, step: str | int) -> str:
    """Returns the advice for a path that leads into a field which is not the map or list that it needs."""
    kind, example = ("list", "[A, B]") if isinstance(step, int) else ("map", f"{{{step}: VALUE, ...}}")
    return f"{field} is not a {kind}. To make it one, set the whole field to '{example}'."


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _follow(root: Node, path: KeyPath) -> list[Node]:
    """Returns the nodes along as much of the path as exists. Refuses a path that aliases or merges also reach."""
    trail = [root]
    for depth, step in enumerate(path):
        node, here = trail[-1], _dotted(path[:depth]) or "the document"
        if node.kind == "alias":
            raise EditError(f"{here} is the alias *{node.anchor}, which others share. Write it out first.")
        if node.is_null:
            break
        if node.kind != ("list" if isinstance(step, int) else "map"):
            raise EditError(set_whole(here, step))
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
    """Returns whether a map gets this key through its merge (`<<`)."""
    waiting, seen = [node.children["<<"]], set()
    while waiting:
        source = waiting.pop()
        if source.kind == "alias" and source.anchor not in seen:
            seen.add(source.anchor)
            waiting += (other for other in root.walk() if other.anchor == source.anchor)
        elif key in source.keys:
            return True
        else:
            waiting += (child for name, child in source.children.items() if name == "<<" or not source.keys)
    return False


def nested(path: KeyPath, value: Any, start: int = 0) -> Any:
    """Wraps a value in the maps and lists that lead to it, along the path from its step at `start`."""
    for step in reversed(path[start:]):
        if isinstance(step, int) and step:
            raise EditError(f"{_dotted(path)} names an item of a list that does not exist")
        value = [value] if isinstance(step, int) else {step: value}
    return value
