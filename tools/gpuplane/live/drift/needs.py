"""Finds what `apply` must not touch, because a change that it could not make still needs it."""

from collections.abc import Iterable, Iterator, Sequence

from gpuplane.live.drift.results import Action
from gpuplane.model import labels
from gpuplane.model.network import namespace_of
from gpuplane.model.objects import Identity, identity, title
from gpuplane.model.values import Json, descend, dig

_Area = tuple[str, str]
"""A tenant or a namespace. A renamed tenant keeps only its namespace, and one that moves keeps only its name."""
_SHARED: _Area = ("tenant", "")


class Failures:
    """The actions that were not carried out, and the later ones that must therefore be skipped."""

    def __init__(self) -> None:
        self._writes: dict[tuple[str, _Area], str] = {}
        self._missing: dict[tuple[str, str], str] = {}
        self._deletions: dict[_Area, str] = {}

    def add(self, cluster: str, action: Action, cause: str) -> None:
        """Records an action that failed or was skipped. `cause` says what went wrong first."""
        for area in _areas(action.body):
            self._writes.setdefault((cluster, area), cause)
        _, _, namespace, name = identity(action.body)
        if action.verb == "create" and not namespace and _SHARED in _areas(action.body):
            self._missing.setdefault((cluster, name), cause)
        # A queue that stays as it was still needs its flavors, and a service its priority class.
        self._deletions.setdefault(_SHARED, cause)
        self.hold_deletions(action.body, cause)

    def hold_deletions(self, body: Json, cause: str) -> None:
        """Skips the deletions of an object's tenant. That is so in every cluster, as its work may be moving."""
        for area in _areas(body):
            self._deletions.setdefault(area, cause)

    def obstacle(self, cluster: str, action: Action) -> str | None:
        """Returns why an action must be skipped, if it must."""
        body = action.body
        if action.verb == "delete":
            causes = [self._deletions.get(area) for area in (*_areas(body), *_destinations(body))]
        else:
            causes = [self._writes.get((cluster, area)) for area in _areas(body)]
            # A queue whose flavor is missing would admit nothing, not even on its other hardware.
            causes += (self._missing.get((cluster, text)) for text in _texts(body) if self._missing)
        return next(filter(None, causes), None)


def still_used(staying: Iterable[Json], leftovers: Sequence[Json]) -> dict[Identity, str]:
    """Returns the leftovers that the `staying` objects need, each with the title of one that does.

    An object needs what its spec refers to, and what was rendered with it, such as its NetworkPolicies.
    """
    users: dict[tuple[str, str, str], str] = {}
    for user in staying if leftovers else ():
        namespace, who = identity(user)[2], title(user)
        users |= {("named", place, name): who for name in _references(user) for place in (namespace, "")}
        if name := labels.of(user, labels.NAME):
            users["part", namespace, name] = who
    used = {}
    for body in leftovers:
        _, _, namespace, name = key = identity(body)
        part = ("part", namespace, labels.of(body, labels.NAME))
        if found := users.get(("named", namespace, name)) or users.get(part):
            used[key] = found
    return used


def _references(body: Json) -> Iterator[str]:
    """Yields the names in fields such as `claimName` and `configMap.name`. A list item's `name` is its own."""
    for path, value in descend(body.get("spec"), ("spec",)):
        is_reference = str(path[-1]).endswith("Name") or (path[-1] == "name" and isinstance(path[-2], str))
        if is_reference and isinstance(value, str):
            yield value


def _areas(body: Json) -> list[_Area]:
    """Lists the tenant and the namespace that an object belongs to."""
    _, kind, namespace, name = identity(body)
    if not (tenant := labels.of(body, labels.PROJECT)):
        return [_SHARED]
    if kind == "ClusterQueue":
        namespace = namespace_of(body["spec"])
    namespace = name if kind == "Namespace" else namespace
    return [("tenant", tenant), *([("namespace", namespace)] if namespace else [])]


def _destinations(body: Json) -> Iterator[_Area]:
    """Yields the namespaces that a NetworkPolicy lets its pods call. It serves a component that runs there."""
    for rule in dig(body, ("spec", "egress"), ()) if body["kind"] == "NetworkPolicy" else ():
        yield from (("namespace", name) for name in map(namespace_of, rule.get("to", ())) if name)


def _texts(value: object) -> Iterator[str]:
    return (item for _, item in descend(value) if isinstance(item, str))
