"""Compares a published object with the live one, field by field.

A published field must have its published value. An extra field is drift unless it is a default, or a
controller or a webhook put it there. One walk yields the changes and the object as it would be without them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpuplane.live.drift import defaults
from gpuplane.live.drift.results import FieldChange
from gpuplane.live.managers import KUEUE, SYNCERS, is_controller, managers_of
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import Json, dig

_NOT_COMPARED = ("apiVersion", "kind", "metadata", "status")
_ENTRY_KEYS = ("mountPath", "name")
_BOOKKEEPING = (
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/installation-id",
)
_INSTANCE = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")
_MEANINGFUL = ("cost/", "gpuplane.dev/", "kueue.x-k8s.io/", "pod-security.kubernetes.io/")
# No controller or webhook has a reason to add to these, and every addition changes who may do what.
_ACCESS_KINDS = ("NetworkPolicy", "ResourceQuota", "Role", "RoleBinding")

Source = Literal["default", "controller", "person"]


@dataclass(frozen=True)
class CompareOptions:
    """The rules for comparing one particular object."""

    schema: Callable[[], Json]
    """Returns its kind's schema. It is called only if an extra field may be a default."""
    ignored: Sequence[KeyPath] = ()
    is_manual: Callable[[KeyPath], bool] = lambda path: False
    """Returns whether a difference in this field can only be reported, and not undone."""
    is_run: bool = False
    is_adopted: bool = False


class Comparison:
    """The differences in one object. `changes` can be undone, and `manual` ones are left to a person."""

    def __init__(self, wanted: Json, live: Json, options: CompareOptions) -> None:
        self._live, self._options = live, options
        self.changes: list[FieldChange] = []
        self.manual: list[FieldChange] = []
        self.repaired: Json = self._map(_compared(wanted), _compared(live), ())
        """The live object's labels, annotations and content, with `changes` undone."""

    def _value(self, wanted: Any, live: Any, path: KeyPath) -> Any:
        if wanted == live or path in self._options.ignored:
            return live
        if isinstance(wanted, dict) and isinstance(live, dict):
            return self._map(wanted, live, path)
        if isinstance(wanted, list) and isinstance(live, list):
            if all(isinstance(entry, dict) for entry in (*wanted, *live)):
                return self._list(wanted, live, path)
        elif defaults.same_quantity(path, wanted, live):
            return live
        if self._options.is_run and managers_of(self._live, path) == [KUEUE]:
            return live
        return self._differs(path, wanted, live)

    def _map(self, wanted: Json, live: Json, path: KeyPath) -> Json:
        result = {}
        for name, value in wanted.items():
            if live.get(name) is not None and value is not None:
                result[name] = self._value(value, live[name], (*path, name))
            elif not defaults.is_omitted(name, value):
                result[name] = self._differs((*path, name), value, None)
        for name in (name for name in live if wanted.get(name) is None):
            result[name] = self._extra(live[name], (*path, name))
        return {name: value for name, value in result.items() if value is not None}

    def _list(self, wanted: list[Json], live: list[Json], path: KeyPath) -> list[Any]:
        pairs = _paired(wanted, live)
        order = [pairs[index] for index in sorted(pairs)]
        if order != sorted(order):
            reordered: list[Any] = self._differs(path, wanted, live)
            return reordered
        result = [
            self._value(entry, live[pairs[index]], (*path, pairs[index]))
            if index in pairs
            else self._differs(path, entry, None, _label(entry, index))
            for index, entry in enumerate(wanted)
        ]
        for index in (index for index in range(len(live)) if index not in order):
            if self._writer((*path, index)) == "controller":
                result.insert(index, live[index])
            else:
                result.insert(index, self._differs((*path, index), None, live[index]))
        return [entry for entry in result if entry is not None]

    def _extra(self, value: Any, path: KeyPath) -> Any:
        """Returns what should remain of a field that only the live object has."""
        sources = self._sources(value, path)
        if "person" not in sources:
            return value
        return self._map({}, value, path) if "controller" in sources else self._differs(path, None, value)

    def _sources(self, value: Any, path: KeyPath) -> set[Source]:
        """Returns where the parts of an extra field came from."""
        if path in self._options.ignored or defaults.is_built_in_default(self._live, path):
            return {"default"}
        if isinstance(value, dict) and value:
            found = {
                source for name, child in value.items() for source in self._sources(child, (*path, name))
            }
        else:
            found = {self._writer(path)}
        if "person" in found and defaults.is_schema_default(self._live, path, self._options.schema()):
            return {"default"}
        return found

    def _writer(self, path: KeyPath) -> Source:
        """Returns whether a person or a controller wrote an extra field."""
        name = str(path[-1])
        if name.startswith(_BOOKKEEPING):
            return "controller"
        if self._live["kind"] in _ACCESS_KINDS and path[0] != "metadata":
            return "person"
        people = [manager for manager in managers_of(self._live, path) if not is_controller(manager)]
        if self._options.is_run or name in _INSTANCE:
            # This cannot be left over from an earlier release, so a webhook or Argo CD itself added it.
            people = [manager for manager in people if manager not in SYNCERS]
        elif self._options.is_adopted:
            people = [manager for manager in people if manager in SYNCERS]
        # Any program may add labels and annotations, but a service account's can give it an identity in a cloud.
        is_harmless = not name.startswith(_MEANINGFUL) and self._live["kind"] != "ServiceAccount"
        if path[0] == "metadata" and is_harmless:
            people = [manager for manager in people if manager in SYNCERS or manager.startswith("kubectl")]
        return "person" if people else "controller"

    def _differs(self, path: KeyPath, wanted: Any, live: Any, suffix: str = "") -> Any:
        """Records a difference, and returns the value that the repaired object gets."""
        by = managers_of(self._live, path) if live is not None else []
        is_manual = self._options.is_manual(path)
        change = FieldChange(_path_text(self._live, path) + suffix, wanted, live, by)
        (self.manual if is_manual else self.changes).append(change)
        return live if is_manual else wanted


def _compared(body: Json) -> Json:
    metadata = {part: body["metadata"].get(part) or {} for part in ("labels", "annotations")}
    return {"metadata": metadata} | {name: value for name, value in body.items() if name not in _NOT_COMPARED}


def _paired(wanted: list[Json], live: list[Json]) -> dict[int, int]:
    """Returns each published entry's index in the live list. Entries match by name, else by content, else by order."""
    for key in _ENTRY_KEYS:
        ours, theirs = (
            {str(entry[key]): i for i, entry in enumerate(side) if key in entry} for side in (wanted, live)
        )
        if (len(ours), len(theirs)) == (len(wanted), len(live)):
            return {index: theirs[name] for name, index in ours.items() if name in theirs}
    pairs: dict[int, int] = {}
    free = list(range(len(live)))
    for matches in (dict.__eq__, _contains, lambda _, __: True):
        for index, entry in enumerate(wanted):
            found = None if index in pairs else next((i for i in free if matches(live[i], entry)), None)
            if found is not None:
                pairs[index] = found
                free.remove(found)
    return pairs


def _contains(live: Any, wanted: Any) -> bool:
    """Returns whether a live value has all that is published for it, and perhaps more fields."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_contains(live.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(map(_contains, live, wanted))
    return bool(live == wanted)


def _label(entry: Any, index: int) -> str:
    return f"[{next((entry[key] for key in _ENTRY_KEYS if key in entry), index)}]"


def _path_text(live: Json, path: KeyPath) -> str:
    """Returns a field's path as text, such as `spec.containers[main].image`."""
    steps = (
        _label(dig(live, path[: place + 1]), step) if isinstance(step, int) else f".{step}"
        for place, step in enumerate(path)
    )
    return "".join(steps).removeprefix(".")
