"""Writes objects as block YAML that Go and Python read alike, with the same bytes on every machine.

The two disagree on which unquoted words are numbers, dates or booleans, so text is left unquoted only if it is
clearly none of these. PyYAML's emitter does not guarantee that, and takes several times as long.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

_FIRST_KEYS = ("apiVersion", "kind", "name", "namespace", "metadata", "image")
_RANKS = {key: rank for rank, key in enumerate(_FIRST_KEYS)}
_BARE = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)(--?)?[A-Za-z/][-A-Za-z0-9_./@=:]*(?<!:)")
_BLOCK = re.compile(r"[!-~]([ -~]*[!-~])?(\n([ -~]*[!-~])?)*\n[ -~]*[!-~]\n?")
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]")
_SKIP_FILE = "+argocd:skip-file-rendering"
"""Argo CD ignores a file that has this text anywhere, and prunes its objects. So it is written with an escape."""


def documents(objects: Iterable[Mapping[str, Any]], header: str = "") -> bytes:
    """Returns a YAML file with one document for each object."""
    parts = [header]
    for index, body in enumerate(objects):
        if index:
            parts.append("---\n")
        _mapping(body, "", "", parts)
    return "".join(parts).encode()


@lru_cache(maxsize=2**16)
def scalar(text: str) -> str:
    """Returns text as a YAML scalar, in quotes unless it is safe without them."""
    return text if _BARE.fullmatch(text) else quoted(text)


def quoted(text: str) -> str:
    spelled = json.dumps(text, ensure_ascii=False).replace(_SKIP_FILE, f"\\u002b{_SKIP_FILE[1:]}")
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", spelled)


@lru_cache(maxsize=2**12)
def _ordered(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    ordered = sorted(keys, key=lambda key: (_RANKS.get(key, len(_RANKS)), key))
    return [(key, f"{scalar(key)}:") for key in ordered]


def _inline(value: Any, indent: str) -> str:
    if isinstance(value, str):
        if "\n" in value and _BLOCK.fullmatch(value) and _SKIP_FILE not in value:
            lines = (f"\n{indent}  {line}" if line else "\n" for line in value.removesuffix("\n").split("\n"))
            return ("|" if value.endswith("\n") else "|-") + "".join(lines)
        return scalar(value)
    if isinstance(value, float):
        # YAML 1.1 reads 1e-05 as text.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return str(value) if type(value) is int else _constant(value)


def _constant(value: Any) -> str:
    """Formats a boolean, null, or an empty map or list."""
    return "null" if value is None else "[]" if isinstance(value, tuple) else str(value).lower()


def _mapping(body: Mapping[str, Any], first: str, indent: str, parts: list[str]) -> None:
    for key, spelled in _ordered(tuple(body)):
        value = body[key]
        if type(value) is str and "\n" not in value:
            parts.append(f"{first}{spelled} {scalar(value)}\n")
        elif value and isinstance(value, dict):
            parts.append(f"{first}{spelled}\n")
            _mapping(value, indent + "  ", indent + "  ", parts)
        elif value and isinstance(value, list | tuple):
            parts.append(f"{first}{spelled}\n")
            _sequence(value, indent + "  ", indent + "  ", parts)
        else:
            parts.append(f"{first}{spelled} {_inline(value, indent)}\n")
        first = indent


def _sequence(items: Iterable[Any], first: str, indent: str, parts: list[str]) -> None:
    for item in items:
        if item and isinstance(item, dict):
            _mapping(item, first + "- ", indent + "  ", parts)
        elif item and isinstance(item, list | tuple):
            _sequence(item, first + "- ", indent + "  ", parts)
        else:
            parts.append(f"{first}- {_inline(item, indent)}\n")
        first = indent
