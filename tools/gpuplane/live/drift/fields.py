"""One object against its live state, field by field.

A published field must have its published value. A further field is drift unless it is a default, or a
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
_GUARDS = ("NetworkPolicy", "ResourceQuota", "Role", "RoleBinding")

Source = Literal["default", "controller", "hand"]


@dataclass(frozen=True)
class Terms:
    """What is special about one object."""

    schema: Callable[[], Json]
    """Asked only if a further field may be one of its defaults."""
    ignored: Sequence[KeyPath] = ()
    is_fixed: Callable[[KeyPath], bool] = lambda path: False
    """Whether a field is to be reported, and left as it is."""
    is_run: bool = False
    is_adopted: bool = False


class Comparison:
    def __init__(self, wanted: Json, live: Json, terms: Terms) -> None:
        self._live, self._terms = live, terms
        self.changes: list[FieldChange] = []
        self.fixed: list[FieldChange] = []
        self.repaired: Json = self._map(_compared(wanted), _compared(live), ())
        """The live object's labels, annotations and content, with `changes` undone."""

    def _value(self, wanted: Any, live: Any, path: KeyPath) -> Any:
        if wanted == live or path in self._terms.ignored:
            return live
        if isinstance(wanted, dict) and isinstance(live, dict):
            return self._map(wanted, live, path)
        if isinstance(wanted, list) and isinstance(live, list):
            if all(isinstance(each, dict) for each in (*wanted, *live)):
                return self._list(wanted, live, path)
        elif defaults.same_quantity(path, wanted, live):
            return live
        if self._terms.is_run and managers_of(self._live, path) == [KUEUE]:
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
            result[name] = self._further(live[name], (*path, name))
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

    def _further(self, value: Any, path: KeyPath) -> Any:
        sources = self._sources(value, path)
        if "hand" not in sources:
            return value
        return self._map({}, value, path) if "controller" in sources else self._differs(path, None, value)

    def _sources(self, value: Any, path: KeyPath) -> set[Source]:
        if path in self._terms.ignored or defaults.is_built_in_default(self._live, path):
            return {"default"}
        if isinstance(value, dict) and value:
            found = {source for name, each in value.items() for source in self._sources(each, (*path, name))}
        else:
            found = {self._writer(path)}
        if "hand" in found and defaults.is_schema_default(self._live, path, self._terms.schema()):
            return {"default"}
        return found

    def _writer(self, path: KeyPath) -> Source:
        name = str(path[-1])
        if name.startswith(_BOOKKEEPING):
            return "controller"
        if self._live["kind"] in _GUARDS and path[0] != "metadata":
            return "hand"
        people = [each for each in managers_of(self._live, path) if not is_controller(each)]
        if self._terms.is_run or name in _INSTANCE:
            # Nothing is left over from an earlier release here, so a webhook or Argo CD itself added it.
            people = [each for each in people if each not in SYNCERS]
        elif self._terms.is_adopted:
            people = [each for each in people if each in SYNCERS]
        # Any program may mark an object. A service account's annotations give it an identity in a cloud.
        if (
            path[0] == "metadata"
            and not name.startswith(_MEANINGFUL)
            and self._live["kind"] != "ServiceAccount"
        ):
            people = [each for each in people if each in SYNCERS or each.startswith("kubectl")]
        return "hand" if people else "controller"

    def _differs(self, path: KeyPath, wanted: Any, live: Any, suffix: str = "") -> Any:
        by = managers_of(self._live, path) if live is not None else []
        is_fixed = self._terms.is_fixed(path)
        change = FieldChange(_spelled(self._live, path) + suffix, wanted, live, by)
        (self.fixed if is_fixed else self.changes).append(change)
        return live if is_fixed else wanted


def _compared(body: Json) -> Json:
    metadata = {part: body["metadata"].get(part) or {} for part in ("labels", "annotations")}
    return {"metadata": metadata} | {name: value for name, value in body.items() if name not in _NOT_COMPARED}


def _paired(wanted: list[Json], live: list[Json]) -> dict[int, int]:
    """Each published entry's index among the live ones: by its name, else by its content, else by its turn."""
    for key in _ENTRY_KEYS:
        ours, theirs = (
            {str(each[key]): i for i, each in enumerate(side) if key in each} for side in (wanted, live)
        )
        if (len(ours), len(theirs)) == (len(wanted), len(live)):
            return {index: theirs[name] for name, index in ours.items() if name in theirs}
    pairs: dict[int, int] = {}
    free = list(range(len(live)))
    for matches in (dict.__eq__, _holds, lambda _, __: True):
        for index, entry in enumerate(wanted):
            found = None if index in pairs else next((i for i in free if matches(live[i], entry)), None)
            if found is not None:
                pairs[index] = found
                free.remove(found)
    return pairs


def _holds(live: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_holds(live.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(map(_holds, live, wanted))
    return bool(live == wanted)


def _label(entry: Any, index: int) -> str:
    return f"[{next((entry[key] for key in _ENTRY_KEYS if key in entry), index)}]"


def _spelled(live: Json, path: KeyPath) -> str:
    """As in `spec.containers[main].image`."""
    steps = (
        _label(dig(live, path[: place + 1]), step) if isinstance(step, int) else f".{step}"
        for place, step in enumerate(path)
    )
    return "".join(steps).removeprefix(".")
