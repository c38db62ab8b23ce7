"""Lists a contract's parameters with their comments and defaults, for help and docs. It never decides a verdict.

They come from the contract's syntax tree, because CUE's own exports drop the comments of shared shapes and fail on a
default beside a bound.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from gpuplane.engines.cue_syntax import Node, Scope, read_package, terms
from gpuplane.model.findings import KeyPath

_LIBRARY = "components/_lib"
MAX_DEPTH, MAX_SIZE = 32, 5000
"""Bound the work on one contract. A few shapes that each use the next one twice have billions of fields."""


class Parameter(NamedTuple):
    """A field of a contract, the entries of a list or map, or the contract as a whole."""

    values: Sequence[Node] = ()
    """The value of each of its declarations. The most specific one is last."""
    description: str = ""
    required: bool = False

    @property
    def default(self) -> str | None:
        """The default as CUE text."""
        return next((term.text for term in terms(self.values[::-1]) if term.kind == "|" and term.text), None)

    def children(self) -> dict[str, "Parameter"]:
        """Returns its fields. For a list or a map, it returns the entries under the name `*`."""
        containers = [term for term in terms(self.values, "|", "if") if term.kind in ("list", "pattern")]
        entries = [part for container in containers for part in container.parts]
        return fields_of(self.values) or ({"*": Parameter(entries)} if entries else {})


def fields_of(values: Sequence[Node]) -> dict[str, Parameter]:
    """Returns the fields that a struct may have, with those of its alternatives and comprehensions."""
    declared: dict[str, list[Node]] = {}
    for term in terms(values, "|", "if"):
        if term.kind == "field":
            declared.setdefault(term.text, []).append(term)
    certain, unconditional, fields = set(terms(values)), set(terms(values, "|")), {}
    for name, nodes in declared.items():
        always = [node for node in nodes if node in certain]
        sometimes = [node.parts[0] for node in nodes if node not in certain]
        own = [*(Node("if", [value]) for value in sometimes), *(node.parts[0] for node in always)]
        if not always:
            own = [Node("|", sometimes)] if len(sometimes) > 1 else sometimes
        comment = next((node.comment for node in reversed(nodes) if node.comment), "")
        marked = any(node.marker == "!" and node in unconditional for node in always or nodes)
        # A declaration without a marker gives the field a value, so the author need not.
        fields[name] = Parameter(own, comment, marked and all(node.marker for node in nodes))
    return fields


class Outline:
    """The parameters of the type or trait in one folder."""

    def __init__(self, files: Mapping[str, bytes], folder: str) -> None:
        library = _library(tuple(item for item in files.items() if item[0].startswith(f"{_LIBRARY}/")))
        self.parameters = Parameter(read_package(files, folder, library.new_child()).get("#Parameters", []))

    def walk(self) -> list[tuple[str, Parameter]]:
        """Lists every parameter with its dotted name, in which `*` stands for a key or an index."""
        return [found for found in islice(_walk(self.parameters, "", []), MAX_SIZE) if found[0][-1:] != "*"]

    def names_at(self, path: KeyPath) -> list[str]:
        """Lists the fields that the map at this path may have. A map whose keys the author chooses has none."""
        return list(fields_of(self._at(path).values))

    def description_at(self, path: KeyPath) -> str:
        """Returns the comment of the parameter at this path, or else of the nearest one that contains it."""
        return next(filter(None, (self._at(path[:end]).description for end in range(len(path), 0, -1))), "")

    def _at(self, path: KeyPath) -> Parameter:
        parameter = self.parameters
        for step in path:
            children = parameter.children()
            parameter = children.get(str(step)) or children.get("*") or Parameter()
        return parameter


@lru_cache(maxsize=1)
def _library(files: tuple[tuple[str, bytes], ...]) -> Scope:
    """Parses the shared library, once for all the contracts of a catalogue."""
    return read_package(dict(files), _LIBRARY, Scope())


def _walk(parent: Parameter, prefix: str, above: list[list[Node]]) -> Iterator[tuple[str, Parameter]]:
    shape = terms(parent.values, "|", "if")
    if shape not in above and len(above) < MAX_DEPTH:  # A shape may contain itself.
        for name, child in parent.children().items():
            yield prefix + name, child
            yield from _walk(child, f"{prefix}{name}.", [*above, shape])
