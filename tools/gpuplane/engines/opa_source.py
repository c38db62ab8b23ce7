"""Reads the outline of a Rego module: its package, rule heads and references to `data`, each with its place.

OPA's own syntax tree would take a process for each file, or come without positions. Only OPA decides whether a module
is valid. This reads any text without failing.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from gpuplane.model.findings import Span

RefPath = tuple[str | None, ...]
"""Keys below `data`. None stands for a key that is computed."""

_COMMENT_OR_STRING = re.compile(r'#[^\n]*|\$?"(?:[^"\\\n]|\\.)*"|\$?`[^`]*`')
_INTERPOLATION = re.compile(r"(?<!\\)\{[^{}]*\}")
_PACKAGE = re.compile(r"^[ \t]*package\s+(\w+)", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*import\s+(data)\b", re.MULTILINE)
_ALIAS = re.compile(r"[ \t]+as[ \t]+(\w+)")
_HEAD_OR_BRACKET = re.compile(r"[{\[(]|[}\])]|^[ \t]*(?:default[ \t]+)?([A-Za-z_]\w*)", re.MULTILINE)
_DATA = re.compile(r"(?<![\w.])data\b")
_DOTTED = re.compile(r"\.(\w+)")
_QUOTED = re.compile(r'\["([^"\\]*)"\]')
_KEYWORDS = frozenset({"package", "import", "else", "if", "contains", "not", "some", "every", "with"})


@dataclass(frozen=True, slots=True)
class Head:
    """The start of one definition of a rule."""

    name: str
    rest: str
    """The code that follows the name, which distinguishes a set from a function or a single value."""
    span: Span


@dataclass(frozen=True, slots=True)
class Reference:
    path: RefPath
    span: Span
    is_import: bool = False


class Module:
    """One Rego file."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text
        self._code = _COMMENT_OR_STRING.sub(_blanked, text)
        self.package: RefPath = ()
        self.package_span = Span()
        self._package_at: int | None = None
        if match := _PACKAGE.search(self._code):
            keys, end = self._keys(match.end())
            self.package = (match[1], *keys)
            self.package_span = self._span(match.start(1), end)
            self._package_at = match.start(1)

    @cached_property
    def heads(self) -> list[Head]:
        """Lists the rule heads, which are the names that start a line outside all brackets."""
        heads, depth = [], 0
        for match in _HEAD_OR_BRACKET.finditer(self._code):
            if not match[1]:
                depth += 1 if match[0] in "{[(" else -1
            elif depth == 0 and match[1] not in _KEYWORDS:
                rest = self._code[match.end() : match.end() + 80].lstrip()
                heads.append(Head(match[1], rest, self._span(*match.span(1))))
        return heads

    @cached_property
    def words(self) -> frozenset[str]:
        """Returns every name in the code, outside comments and strings."""
        return frozenset(re.findall(r"\w+", self._code))

    def may_read(self, path: RefPath) -> bool:
        """Says whether any use of `data`, an import included, leads to this path or to a parent of it."""
        # The code inside a template string is not fully read here, so it may do anything.
        if "$" in self.text and any(literal[0] == "$" for literal in _COMMENT_OR_STRING.findall(self.text)):
            return True
        return any(overlap(self._keys(match.end())[0], path) for match in _DATA.finditer(self._code))

    def mentions(self, name: str) -> int:
        """Counts the uses of a name in the code."""
        return len(re.findall(rf"\b{re.escape(name)}\b", self._code))

    def search(self, pattern: str) -> Span | None:
        """Finds a regular expression in the code, in which comments and strings are blank."""
        match = re.search(pattern, self._code, re.DOTALL)
        return match and self._span(*match.span())

    @cached_property
    def references(self) -> list[Reference]:
        """Lists the references to `data`, including those that go through an import."""
        roots: dict[str, RefPath] = {"data": ()}
        imports: set[int] = set()
        for match in _IMPORT.finditer(self._code):
            path, end = self._keys(match.end())
            alias = _ALIAS.match(self._code, end)
            imports.update(range(match.start(), alias.end() if alias else end))
            if path and (name := alias[1] if alias else path[-1]):
                roots[name] = path
        names = "|".join(map(re.escape, roots))
        references = []
        for match in re.finditer(rf"(?<![\w.])({names})\b", self._code):
            keys, end = self._keys(match.end())
            if (path := roots[match[1]] + keys) and match.start() != self._package_at:
                references.append(Reference(path, self._span(match.start(), end), match.start() in imports))
        return references

    def moved_under(self, root: str) -> str:
        """Returns the module's text with its package and all that it reads moved below `data.ROOT`, line for line."""
        edits = [(match.end(), f".{root}") for match in _DATA.finditer(self._code)]
        if self._package_at is not None:
            edits = [edit for edit in edits if edit[0] != self._package_at + len("data")]
            edits.append((self._package_at, f"{root}."))
        text = self.text
        for offset, addition in sorted(edits, reverse=True):
            text = text[:offset] + addition + text[offset:]
        return text

    def _keys(self, offset: int) -> tuple[RefPath, int]:
        """Reads the keys of a reference from an offset on, and returns them with the offset of their end."""
        keys: list[str | None] = []
        while True:
            if match := _DOTTED.match(self._code, offset) or _QUOTED.match(self.text, offset):
                keys.append(match[1])
                offset = match.end()
            elif self._code.startswith("[", offset):
                keys.append(None)
                offset = self._after_bracket(offset)
            else:
                return tuple(keys), offset

    def _after_bracket(self, start: int) -> int:
        depth = 0
        for offset in range(start, len(self._code)):
            depth += {"[": 1, "]": -1}.get(self._code[offset], 0)
            if depth == 0:
                return offset + 1
        return len(self._code)

    def _span(self, start: int, end: int) -> Span:
        column = start - self.text.rfind("\n", 0, start)
        width = len(self.text[start:end].partition("\n")[0])
        return Span(self.text.count("\n", 0, start) + 1, column, width)


def overlap(one: RefPath, other: RefPath) -> bool:
    """Says whether one path may lead into the other. A computed key in the first matches any."""
    return all(key in (None, name) for key, name in zip(one, other, strict=False))


def _blanked(match: re.Match[str]) -> str:
    """Replaces a comment or string with spaces, but keeps the code inside a template string."""
    text = match[0]
    blank = re.sub(r"[^\n]", " ", text) if "\n" in text else " " * len(text)
    if text.startswith("$"):
        for code in _INTERPOLATION.finditer(text):
            blank = blank[: code.start()] + _COMMENT_OR_STRING.sub(_blanked, code[0]) + blank[code.end() :]
    return blank
