"""Finds where each value of a YAML text begins and ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

_NULLS = ("", "~", "null", "Null", "NULL")
_COLON = re.compile(r"[ \t]*:")


@dataclass
class Node:
    """One value in a YAML text, with its position."""

    kind: Literal["scalar", "map", "list", "alias"]
    start: int
    end: int
    """The index after the value, before any comment or blank line that follows."""
    anchor: str | None = None
    """Its anchor. For an alias, the anchor that it refers to."""
    text: str = ""
    style: str = ""
    """A scalar's quote or block indicator, or "flow"."""
    children: dict[str | int, "Node"] = field(default_factory=dict)
    keys: dict[str | int, "Node"] = field(default_factory=dict)

    @property
    def is_null(self) -> bool:
        return self.kind == "scalar" and not self.style and self.text in _NULLS

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def meaning(self) -> Any:
        """Returns the value as plain data, for comparing. Scalars are text, and aliases are not expanded."""
        if self.kind == "map":
            return {key: child.meaning() for key, child in self.children.items()}
        if self.kind == "list":
            return [child.meaning() for child in self.children.values()]
        return ("*", self.anchor) if self.kind == "alias" else None if self.is_null else self.text


def read_nodes(text: str) -> list[Node]:
    """Returns the root node of each document. Raises ValueError for invalid YAML or a repeated key."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        events = iter(YAML(typ="safe", pure=True).parse(text))
        return [_node(next(events), events, text) for event in events if _is(event, "DocumentStart")]
    except YAMLError as error:
        raise ValueError(str(getattr(error, "problem", None) or error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _is(event: Any, name: str) -> bool:
    return type(event).__name__ == f"{name}Event"


def _node(event: Any, events: Iterator[Any], text: str) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if _is(event, "Alias"):
        return Node("alias", start, end, event.anchor)
    if _is(event, "Scalar"):
        if event.style in ("|", ">"):
            end = start + len(text[start:end].rstrip(" \r\n"))
        # The parser marks the folds of a folded scalar with a bell.
        value = event.value.replace("\a", "") if event.style == ">" else event.value
        return Node("scalar", start, end, event.anchor, value, event.style or "")
    node = Node("map" if _is(event, "MappingStart") else "list", start, end, event.anchor)
    node.style = "flow" if event.flow_style else ""
    while not (_is(event := next(events), "MappingEnd") or _is(event, "SequenceEnd")):
        child = _node(event, events, text)
        if node.kind == "list":
            node.children[len(node.children)] = child
        else:
            key, child = child, _node(next(events), events, text)
            if key.kind != "scalar" or key.text in node.keys:
                raise ValueError("a key is repeated, or is not plain text")
            if child.start == child.end:
                # The parser puts a value that is left out at whatever comes next.
                colon = _COLON.match(text, key.end)
                child.start = child.end = colon.end() if colon else key.end
            node.keys[key.text], node.children[key.text] = key, child
        node.end = child.end
    if node.style:
        node.end = event.end_mark.index
    return node
