"""Reads, changes and describes JSON-like values as authors type them."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from gpuplane.model.findings import KeyPath

Json = dict[str, Any]
_T = TypeVar("_T")


class Plain(str):
    """Unquoted text that could also be a number or a boolean.

    It stays as typed until a schema says which it is, so `0.10` is never turned into `0.1` on its way
    into a container's arguments.
    """

    __slots__ = ()

    @property
    def typed(self) -> bool | int | float:
        """Returns the number or boolean that the text stands for."""
        if self[0] in "tTfF":
            return self[0] in "tT"
        return int(self) if self.lstrip("-").isdigit() else float(self)


def map_scalars(value: Any, convert: Callable[[Plain], Any]) -> Any:
    """Returns a copy of a value in which each Plain is converted."""
    if isinstance(value, dict):
        return {key: map_scalars(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [map_scalars(item, convert) for item in value]
    return convert(value) if isinstance(value, Plain) else value


def dig(value: Any, path: Sequence[str | int], default: Any = None) -> Any:
    """Returns the value at a path, or the default if it is missing or null."""
    for step in path:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return default
    return default if value is None else value


def ensure(value: Json, *path: str) -> Json:
    """Returns the map at a path, and creates any missing maps on the way."""
    for step in path:
        if value.get(step) is None:
            value[step] = {}
        value = value[step]
    return value


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Json:
    """Returns `base` with `changes` laid over it. Maps merge, and all other values are replaced."""
    result = dict(base)
    for key, value in changes.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = overlay(base[key], value) if both_maps else value
    return result


def descend(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yields everything below a value, with its path, parents first."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in items:
        yield (*path, key), child
        yield from descend(child, (*path, key))


def dotted(path: KeyPath) -> str:
    """Formats a path for a message, as in `containers[0].image`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def undotted(text: str, value: Any) -> KeyPath:
    """Returns the path in a value that text such as `objects.0.labels.cost/project` means. Keys may contain dots."""
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for step in sorted(steps, key=lambda step: -len(str(step))):
        if f"{text}.".startswith(f"{step}."):
            return (step, *undotted(text[len(str(step)) + 1 :], value[step]))
    return tuple(text.split(".")) if text else ()


def describe(value: Any) -> str:
    """Describes a value for the end of a sentence such as "must be a list, not …"."""
    if value is None:
        return "empty"
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value) if len(str(value)) <= 60 else f"{str(value)[:60]}…"
    return f'"{text}"' if type(value) is str else text


def with_ancestors(first: _T | None, parent_of: Callable[[_T], _T | None]) -> list[_T]:
    """Lists something, its parent, and so on up to the top. In a cycle, it stops before the first repeat."""
    found: dict[_T, None] = {}
    while first is not None and first not in found:
        found[first] = None
        first = parent_of(first)
    return list(found)


def short_hash(text: str) -> str:
    """Returns eight hex digits for a text. Published names, those of runs too, end in it, so it must never change."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]
