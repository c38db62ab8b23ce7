"""Finds the line at which a component's author wrote a part of a rendered object.

An object that the author wrote out is followed key by key. A template keeps no record of where a value came from, so
there the same text is looked for in the parameters. Each place, on either side, has the words on the way to it: its
keys, and the `name` of each list item. What the author typed belongs to the places with which it shares most words.
So a sidecar's image is told from a variable with the same text, and no type or trait needs to be known.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from gpuplane.model.components import COMPONENT_WIDE_FIELDS, Component
from gpuplane.model.findings import KeyPath, Origin
from gpuplane.model.quantities import seconds
from gpuplane.model.values import Json, dig


class _Place(NamedTuple):
    path: KeyPath
    on_key: bool
    words: frozenset[str]


class Places:
    """Maps the paths in one rendered object to places in its component."""

    def __init__(self, component: Component, body: Json) -> None:
        self._component, self._body = component, body
        # An object such as NAME-canary has the name of what added it.
        name = str(dig(body, ("metadata", "name"))).removeprefix(component.name)
        self._name_words = frozenset(name.split("-"))

    def of(self, path: KeyPath, field: str | None = None) -> Origin:
        """Returns where the value at a path was written. Failing that, it is the parameter `field`."""
        component = self._component
        if field in COMPONENT_WIDE_FIELDS:
            return component.at(field)
        if (raw := component.raw_path(self._body)) is not None:
            return component.at(
                *raw, *(_followed(path, self._body, dig(component.parameters, raw)) or ["kind"])
            )
        value, written = dig(self._body, path), component.parameters.get(field or "")
        if origin := self.typed(path, field):
            return origin
        if field:
            is_other_text = isinstance(value, str) and isinstance(written, str) and written not in value
            # Then the author's own value is not at fault, and a trait has most likely added this one.
            return component.at("traits" if is_other_text else field)
        for length in range(len(path), 0, -1):
            item = path[:length]
            if origin := self._typed(_item_name(item[-1], dig(self._body, item)), item, None):
                return origin
        return component.at()

    def typed(self, path: KeyPath, field: str | None = None, *, on_key: bool = False) -> Origin | None:
        """Returns where the parameters have the text at a path. For a value that is not text, its key is looked for."""
        value = dig(self._body, path)
        if type(value) is int and field and str(path[-1]).endswith("Seconds"):
            return self._duration(value, field)
        return self._typed(value if isinstance(value, str) and not on_key else dig(path, (-1,)), path, field)

    def _duration(self, amount: int, field: str) -> Origin | None:
        """Returns where a number of seconds was written as a duration, in that field of the type or of a trait."""
        component = self._component
        for trait, parameters in ((None, component.parameters), *component.traits.items()):
            if isinstance(text := parameters.get(field), str) and seconds(text) == amount:
                return component.at_trait(trait, field) if trait else component.at(field)
        return None

    def _typed(self, text: object, path: KeyPath, field: str | None) -> Origin | None:
        """Returns where the author typed the text that is at a path, unless it fits elsewhere in the object better."""
        if not isinstance(text, str):
            return None
        words = set(self._name_words)
        for length, step in enumerate(path, 1):
            words |= _words(step, dig(self._body, path[:length]))
        candidates = sorted(
            self._written.get(text, ()),
            key=lambda place: (-len(place.words & words), place.path[0] != field, len(place.path)),
        )
        for place in candidates:
            shared = len(place.words & words)
            if all(len(place.words & other.words) <= shared for other in self._rendered.get(text, ())):
                first, *rest = place.path
                if first == "traits" and rest:
                    return self._component.at_trait(str(rest[0]), *rest[1:], on_key=place.on_key)
                return self._component.at(*place.path, on_key=place.on_key)
        return None

    @cached_property
    def _written(self) -> dict[str, list[_Place]]:
        return _by_text(self._component.parameters | {"traits": self._component.traits}, frozenset())

    @cached_property
    def _rendered(self) -> dict[str, list[_Place]]:
        return _by_text(self._body, self._name_words)


def _by_text(root: Json, words: frozenset[str]) -> dict[str, list[_Place]]:
    """Indexes the places of all keys and texts below a value."""
    index: dict[str, list[_Place]] = {}
    for text, place in _texts(root, (), words):
        index.setdefault(text, []).append(place)
    return index


def _texts(value: Any, path: KeyPath, words: frozenset[str]) -> Iterator[tuple[str, _Place]]:
    if isinstance(value, str):
        yield value, _Place(path, False, words)
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in items:
        below = words | _words(step, child)
        if isinstance(step, str):
            yield step, _Place((*path, step), True, below)
        yield from _texts(child, (*path, step), below)


def _words(step: str | int, child: Any) -> set[str]:
    word = step if isinstance(step, str) else _item_name(step, child)
    return {word} if word else set()


def _item_name(step: str | int, child: Any) -> str | None:
    name = dig(child, ("name",)) if isinstance(step, int) else None
    return name if isinstance(name, str) else None


def _followed(path: KeyPath, rendered: Any, written: Any) -> list[str | int]:
    """Returns as much of a path as exists in the object that the author wrote out."""
    followed: list[str | int] = []
    for step in path:
        own = step
        if isinstance(step, int) and isinstance(written, list) and isinstance(rendered, list):
            # The platform adds items of its own, such as tolerations, before and after the author's.
            item = dig(rendered, (step,))
            same = (index for index, other in enumerate(written) if _identity(other) == _identity(item))
            is_unmoved = len(written) == len(rendered)
            own = step if is_unmoved else next(same, len(written))
        if not isinstance(written, dict | list) or dig(written, (own,)) is None:
            break
        followed.append(own)
        rendered, written = dig(rendered, (step,)), written[own]  # type: ignore[index]
    return followed


def _identity(item: Any) -> object:
    """Returns what tells a list's item from the others. Scalars are compared as text, as the author typed them."""
    if isinstance(item, dict):
        return item.get("name") or {key: _identity(value) for key, value in item.items()}
    return list(map(_identity, item)) if isinstance(item, list) else str(item).lower()
