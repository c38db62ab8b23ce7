"""The names, comments and defaults of a contract's parameters, for help and docs. Never for the gate.

They are read off the text as `cue fmt` lays it out, one field to a line, because CUE's own exports drop
comments on shared shapes and fail on a default beside a bound.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gpuplane.model.findings import KeyPath

_STRING = r'"(?:[^"\\]|\\.)*"'
_FIELD = re.compile(rf"(#?\w+|{_STRING})([!?]?):\s*(.*)")
_DEFAULT = re.compile(rf"(?:^|\| )\*({_STRING}|\[.*?\]|[^\s|]+)")
_CONTAINER = re.compile(rf"\[\.\.\.|\[(?:{_STRING}|[^\]])*\]:")
_CONTINUED = re.compile(r"(?<= [|&])\r?\n\s*+(?!//)")


@dataclass
class Parameter:
    description: str = ""
    required: bool = False
    expression: str = ""
    """Its CUE, up to the brace that opens its fields."""
    own: dict[str, "Parameter"] = field(default_factory=dict)
    shapes: list[str] = field(default_factory=list)
    """The definitions that it embeds or names."""
    is_open: bool = False
    """Whether its struct takes fields beyond those that are named."""
    is_conditional: bool = False
    """Whether it is declared under an `if` or a `for`."""

    @property
    def default(self) -> str | None:
        return match[1] if (match := _DEFAULT.search(self.expression)) else None

    @property
    def is_container(self) -> bool:
        """A list or a map, whose fields are those of each entry."""
        return bool(_CONTAINER.match(self.expression))


class Outline:
    def __init__(self, files: Mapping[str, bytes], folder: str) -> None:
        self._root = Parameter()
        for path, content in files.items():
            if path.endswith(".cue") and path.rpartition("/")[0] in ("components/_lib", folder):
                _read(content.decode("utf-8", "replace"), self._root)
        self.parameters = self._root.own.get("#Parameters", Parameter())

    def shape(self, name: str) -> Parameter | None:
        return self._root.own.get(name)

    def walk(self) -> Iterator[tuple[str, Parameter]]:
        """Every parameter by its dotted name, with `*` for a key or an index."""
        return self._walk(self.parameters, "", ())

    def _walk(
        self, parent: Parameter, prefix: str, above: tuple[int, ...]
    ) -> Iterator[tuple[str, Parameter]]:
        for name, parameter in self.fields(parent).items():
            yield prefix + name, parameter
            if id(parameter) not in above:  # A shape may hold itself.
                step = ".*." if parameter.is_container else "."
                yield from self._walk(parameter, prefix + name + step, (*above, id(parameter)))

    def fields(self, parameter: Parameter, seen: tuple[str, ...] = ()) -> dict[str, Parameter]:
        result: dict[str, Parameter] = {}
        for name in parameter.shapes:
            if name in self._root.own and name not in seen:
                result |= self.fields(self._root.own[name], (*seen, name))
        return result | parameter.own

    def along(self, path: KeyPath) -> Iterator[Parameter]:
        """The parameters on the way to a value, as far as they are known."""
        current, steps = self.parameters, iter(path)
        for step in steps:
            if (found := self.fields(current).get(str(step))) is None:
                return
            yield (current := found)
            if current.is_container:
                next(steps, None)

    def names_at(self, path: KeyPath) -> list[str]:
        """The fields that a map at this path may have. None are known for one whose keys are the author's."""
        way = list(self.along(path))
        if sum(1 + each.is_container for each in way) != len(path):
            return []
        return list(self.fields(way[-1] if way else self.parameters))

    def description_at(self, path: KeyPath) -> str:
        return next((each.description for each in reversed(list(self.along(path))) if each.description), "")


def _read(text: str, root: Parameter) -> None:
    open_fields, comment = [root], []
    for line in map(str.strip, _CONTINUED.sub(" ", text).splitlines()):
        if line.startswith("//"):
            comment.append(line[2:].strip())
            continue
        current, code = open_fields[-1], re.sub(rf"{_STRING}|//.*", "", line)
        if match := _FIELD.fullmatch(line):
            new = Parameter(" ".join(comment), match[2] == "!", match[3])
            new.is_conditional = len(open_fields) > 1 and open_fields[-2] is current
            current = current.own.setdefault(match[1].strip('"'), new)
            code = code.partition(":")[2]
        elif line.startswith(("...", "[", "(")):
            current.is_open = True
        current.shapes += re.findall(r"#\w+", code)
        depth = code.count("{") - code.count("}")
        open_fields += [current] * depth
        del open_fields[max(1, len(open_fields) + min(depth, 0)) :]
        comment = []
