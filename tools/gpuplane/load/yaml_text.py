"""Parses YAML, and keeps every scalar as it was typed.

Values are built from the parser's events, because YAML's own typing turns `no`, `0100` and `1:30` into other
values, and its loaders neither refuse repeated keys nor limit what aliases expand to.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, CBaseLoader, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from gpuplane.model.findings import KeyPath, Span
from gpuplane.model.tree import MAX_FILE_BYTES
from gpuplane.model.values import Plain

MAX_DEPTH = 64
MAX_FILE_VALUES = 1_000_000

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TYPED = re.compile(
    r"true|True|TRUE|false|False|FALSE|-?((0|[1-9][0-9]{0,17})(\.[0-9]{1,30})?|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?"
)
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\xad]")
_MERGE = "<<"

Spans = dict[tuple[KeyPath, bool], Span]
"""Maps a path, and whether its key is meant rather than its value, to its place in the file."""


class YamlError(Exception):
    def __init__(self, message: str, span: Span, help: str = "") -> None:
        super().__init__(message)
        self.span, self.help = span, help


class Size(NamedTuple):
    """The size of a YAML value, with its aliases expanded."""

    values: int
    characters: int


@dataclass
class Parsed:
    """The documents of one file, with the size and the spans of each."""

    documents: list[Any] = field(default_factory=list)
    sizes: list[Size] = field(default_factory=list)
    spans: list[Spans] = field(default_factory=list)
    """Filled only on request."""


def parse(content: bytes, *, with_spans: bool = False) -> Parsed:
    """Parses a file's documents, or raises YamlError."""
    if len(content) > MAX_FILE_BYTES:
        raise YamlError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB", Span(), "split it")
    try:
        return _Builder(content, with_spans).build()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content) from None
    except yaml.reader.ReaderError as error:
        span = Span(len(lines_of(content[: error.position])))
        reason = "it looks like UTF-16 or UTF-32" if content.count(b"\0", 0, 16) > 4 else error.reason
        raise YamlError(f"the file is not text in UTF-8: {reason}", span, "save it as UTF-8") from None


def as_typed(text: str) -> str:
    """Returns unquoted text as a Plain if it could also be a number or a boolean, and otherwise unchanged."""
    return Plain(text) if _TYPED.fullmatch(text) else text


def lines_of(content: bytes) -> list[str]:
    """Splits a file into lines as the YAML parser counts them, for excerpts."""
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return re.split(r"\r\n|[\r\n\x85\u2028\u2029]", content.decode(encoding, "replace"))


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> YamlError:
    mark = error.problem_mark
    span = Span(mark.line + 1, mark.column + 1) if mark else Span()
    lines = lines_of(content)
    line = "".join(lines[span.line - 1 : span.line])
    # After `key:` and a no-break space, the parser reads on, and fails only at the next key.
    pasted = [number for number, text in enumerate(lines[: span.line], 1) if ":\xa0" in text]
    help = "check the indentation, and quote text that has a colon or starts with a symbol"
    if "\t" in line:
        help = "this line has a tab: YAML is indented with spaces"
    elif "\xa0" in line or pasted:
        where = "this line" if "\xa0" in line else f"line {pasted[-1]}"
        help = f"{where} has a no-break space, as pasted from a web page: retype its spaces"
    elif joined := [number for number, text in enumerate(lines[: span.line], 1) if "\ufeff" in text]:
        help = (
            f"line {joined[-1]} has an invisible byte order mark (U+FEFF), as from joining files: retype it"
        )
    elif line.startswith("```"):
        help = "remove the lines of backticks, which belong to Markdown"
    elif line.startswith(("<<<<<<<", "=======", ">>>>>>>")) or b"\n=======" in content:
        help = "the file has an unresolved merge conflict"
    elif error.context_mark and error.context_mark.line + 1 != span.line:
        help = f"{error.context} from line {error.context_mark.line + 1}: {help}"
    return YamlError(f"this is not valid YAML: {error.problem}", span, help)


def _span(event: Any) -> Span:
    start, end = event.start_mark, event.end_mark
    width = end.column - start.column if end.line == start.line else 1
    return Span(start.line + 1, start.column + 1, max(width, 1))


class _Builder:
    def __init__(self, content: bytes, with_spans: bool) -> None:
        self.next: Any = CBaseLoader(content).get_event
        self.with_spans = with_spans
        self.spans: Spans = {}
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.values = self.size = 0
        """The values and the characters read so far, with aliases expanded."""
        self.deepest = 0

    def build(self) -> Parsed:
        parsed = Parsed()
        while (event := self.next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors, self.spans = {}, {}
                values, size = self.values, self.size
                parsed.documents.append(self.value(self.next(), ()))
                parsed.sizes.append(Size(self.values - values, self.size - size))
                parsed.spans.append(self.spans)
        return parsed

    def value(self, event: Any, path: KeyPath) -> Any:
        if self.with_spans:
            self.spans[path, False] = _span(event)
        if type(event) is AliasEvent:
            return self.alias(event, path)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlError(f"YAML reads {event.tag} as a tag", _span(event), "quote text that starts with !")
        values_before, size_before = self.values, self.size
        self.values += 1
        if values_before >= MAX_FILE_VALUES:
            raise YamlError(f"the file has more than {MAX_FILE_VALUES:,} values", _span(event), "split it")
        result: Any
        if type(event) is ScalarEvent:
            result, height = self.scalar(event), 0
        else:
            self.check_depth(len(path) + 1, event)
            outer, self.deepest = self.deepest, len(path) + 1
            result = self.mapping(path) if type(event) is MappingStartEvent else self.sequence(path)
            height, self.deepest = self.deepest - len(path), max(outer, self.deepest)
        if event.anchor:
            values, size = self.values - values_before, self.size - size_before
            self.anchors[event.anchor] = result, values, size, height
        return result

    def check_depth(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise YamlError(f"this is nested more than {MAX_DEPTH} levels deep", _span(event))
        self.deepest = max(self.deepest, depth)

    def alias(self, event: Any, path: KeyPath) -> Any:
        if event.anchor not in self.anchors:
            help = "an anchor applies only within its own document; quote text that starts with *"
            raise YamlError(f"no anchor &{event.anchor} comes before this alias", _span(event), help)
        result, values, size, height = self.anchors[event.anchor]
        self.check_depth(len(path) + height, event)
        self.values += values
        self.size += size
        if self.values > MAX_FILE_VALUES:
            raise YamlError(f"aliases expand to more than {MAX_FILE_VALUES:,} values", _span(event))
        if self.size > MAX_FILE_BYTES:
            raise YamlError(f"aliases expand to more than {MAX_FILE_BYTES >> 20} MiB", _span(event))
        return result

    def scalar(self, event: Any) -> str | None:
        text: str = event.value
        self.size += len(text)
        if event.style or event.tag:
            return text
        if text in _NULLS:
            return None
        if text[0] in _CURLY_QUOTES and text[-1] in _CURLY_QUOTES:
            help = 'use straight quotes ("), around the curly ones if those are meant'
            raise YamlError("YAML does not read curly quotes as quotes", _span(event), help)
        if text[0] == "\xa0":
            raise YamlError("this starts with a no-break space", _span(event), "retype the line's spaces")
        return as_typed(text)

    def sequence(self, path: KeyPath) -> list[Any]:
        result: list[Any] = []
        while type(event := self.next()) is not SequenceEndEvent:
            result.append(self.value(event, (*path, len(result))))
        return result

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        result: dict[str, Any] = {}
        inherited: list[dict[str, Any]] = []
        while type(event := self.next()) is not MappingEndEvent:
            if type(event) is not ScalarEvent:
                raise YamlError("a key must be plain text", _span(event), "quote text that starts with {{")
            self.scalar(event)
            key = event.value
            if not (key.isascii() or event.style) and (unseen := _INVISIBLE.search(key)):
                message = f"this key contains the invisible character U+{ord(unseen[0]):04X}"
                raise YamlError(message, _span(event), "retype it: these come from pasting or joining files")
            if key in result:
                help = "keep one; if a new document starts above, put a line of --- before it"
                if (*path, key) == ("spec", "env"):
                    help = "env names the environments to run in; variables go under envVars, as NAME: text"
                raise YamlError(f"the key {key} is repeated", _span(event), help)
            if self.with_spans:
                self.spans[(*path, key), True] = _span(event)
            value = self.value(self.next(), (*path, key))
            if key == _MERGE and not event.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise YamlError("<< merges only maps", _span(event))
                    inherited.append(source)
            else:
                result[key] = value
        if inherited:
            return {key: item for source in (*reversed(inherited), result) for key, item in source.items()}
        return result
