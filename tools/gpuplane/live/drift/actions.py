"""Works out the actions that would make a cluster match an environment's objects, and their order."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

from gpuplane.live import ownership
from gpuplane.live.drift.fields import CompareOptions, Comparison
from gpuplane.live.drift.needs import still_used
from gpuplane.live.drift.results import Action
from gpuplane.live.managers import KUEUE, OURS, managers_of
from gpuplane.live.objects import owners
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue, FieldPath, Kind
from gpuplane.model.findings import KeyPath
from gpuplane.model.objects import Identity, identity, is_being_deleted
from gpuplane.model.platform_kinds import PLATFORM_KINDS
from gpuplane.model.quantities import parse
from gpuplane.model.values import Json, dig

_Target = tuple[str, str, str]
"""The kind, namespace and name of what an autoscaler scales."""
_RANKS = {name: kind.order for name, kind in PLATFORM_KINDS.items() if kind.order is not None}
_AFTER_PLATFORM = max(_RANKS.values()) + 1
_RUN_NOTE = "a run is never changed: `gpuplane rerun` starts it again as published"
_IMMUTABLE_NOTE = "the API server does not let this be changed back: change the sources, or delete the object"


class Reconciler:
    """Plans the actions for one environment in one cluster.

    It reads the cluster only through `schema_of` and `admitted`, and rarely. `admitted` returns the uids of the
    objects that Kueue has admitted.
    """

    def __init__(
        self,
        env: str,
        wanted: Sequence[Json],
        catalogue: Catalogue,
        adopted: Collection[str],
        schema_of: Callable[[str, str], Json],
        admitted: Callable[[], Collection[str]],
    ) -> None:
        self.wanted = {identity(body): body for body in wanted}
        self._env, self._catalogue, self._adopted = env, catalogue, adopted
        self._schema_of, self._admitted = schema_of, admitted
        self._run_parts = {kind.pods_from[0] for kind in catalogue.kinds.values() if kind.pods_from}
        # The least replicas of each object that an autoscaler scales.
        self._scaled: dict[_Target, int] = {}
        for body in wanted:
            if (target := self._target(body)) and (kind := catalogue.kind_of(body)) and kind.scales:
                self._scaled[target] = dig(body, kind.scales.min, 1)

    def plan(self, live: Mapping[Identity, Json]) -> tuple[list[Action], list[Json]]:
        """Returns the actions in order, and the objects that are no longer rendered but are kept.

        `live` must have every object with our labels, and every object with a published name.
        """
        actions = [
            action for key, body in self.wanted.items() for action in self.actions(body, live.get(key))
        ]
        left = [
            body
            for key, body in sorted(live.items())
            if key not in self.wanted and not owners(body) and not is_being_deleted(body)
        ]
        leftovers = [body for body in left if not ownership.is_kept(body)]
        unchanged = {
            identity(action.body) for action in actions if action.verb == "manual" and action.changes
        }
        staying = (
            live[key]
            for key, body in self.wanted.items()
            if key in unchanged or (key in live and self.is_run(body))
        )
        used = still_used(staying, [body for body in leftovers if not self._starts_pods(body)])
        for body in leftovers:
            if user := used.get(identity(body)):
                actions.append(
                    Action("manual", body, note=f"it is no longer rendered, and {user} still uses it")
                )
            elif self._target(body) in self._scaled:
                # KEDA refuses a ScaledObject while another autoscaler has its target. See `verifyHpas` in its
                # apis/keda/v1alpha1/scaledobject_webhook.go.
                actions.append(Action("delete", body, note="another autoscaler replaces it", makes_way=True))
            else:
                actions.append(Action("delete", body, note="this ends the run" if self.is_run(body) else ""))
        actions.sort(key=lambda action: (self.stage(action), identity(action.body)[1:]))
        return actions, list(filter(ownership.is_kept, left))

    def actions(self, wanted: Json, live: Json | None) -> Iterator[Action]:
        """Yields the actions for one published object. `live` is None if the cluster lacks it."""
        if live is None:
            yield Action("create", wanted)
        elif not (ownership.is_ours(live, self._env) or self._is_adopted(wanted)):
            other = labels.of(live, labels.MANAGED_BY) == OURS and labels.of(live, labels.ENVIRONMENT)
            note = f"it belongs to {other}" if other else "it exists, and gpuplane did not create it"
            yield Action("conflict", wanted, note=note)
        elif is_being_deleted(live):
            yield Action("manual", wanted, note="it is being deleted: apply again once it is gone")
        else:
            found = self.compare(wanted, live)
            if found.changes:
                is_rebound = any(change.field.startswith("roleRef") for change in found.changes)
                yield Action("replace" if is_rebound else "patch", wanted, found.changes)
            if found.manual:
                yield Action(
                    "manual", wanted, found.manual, _RUN_NOTE if self.is_run(wanted) else _IMMUTABLE_NOTE
                )

    def compare(self, wanted: Json, live: Json) -> Comparison:
        """Compares a published object with the live one, ignoring the fields that an autoscaler or Kueue controls."""
        kind, is_run = self._catalogue.kind_of(wanted), self.is_run(wanted)
        ignored: list[KeyPath] = []
        if path := self._autoscaled(wanted):
            if (count := self._count(wanted, live, path)) == dig(live, path):
                ignored.append(path)
            else:
                wanted = _with(wanted, path, count)
        if kind and kind.is_run and kind.suspend and self._was_admitted(live, kind.suspend):
            ignored.append(kind.suspend)
        options = CompareOptions(
            schema=partial(self._schema_of, wanted["apiVersion"], wanted["kind"]),
            ignored=ignored,
            is_manual=_disturbs_run if is_run else partial(_is_immutable, kind, wanted, live),
            is_run=is_run,
            is_adopted=self._is_adopted(wanted),
        )
        return Comparison(wanted, live, options)

    def applied(self, wanted: Json, live: Json) -> Json:
        """Returns the body to apply. It has the live object's uid, so it cannot change a newer object of that name."""
        body = wanted | {"metadata": wanted["metadata"] | {"uid": live["metadata"]["uid"]}}
        # If the only manager of a replica count drops it, the count falls to 1 before the new autoscaler acts.
        # A count that is still published would undo what the autoscaler has set.
        if path := self._autoscaled(wanted):
            count = self._count(wanted, live, path)
            if managers_of(live, path) == [OURS] or dig(wanted, path) is not None or count != dig(live, path):
                body = _with(body, path, count)
        return body

    def is_run(self, body: Json) -> bool:
        """Returns whether an object is a run, or supplies a run's pods."""
        kind = self._catalogue.kind_of(body)
        return bool(kind and (kind.is_run or kind.kind in self._run_parts))

    def stage(self, action: Action) -> tuple[int, int]:
        """Returns a key that sorts actions. Those with the same key do not depend on each other.

        Deletions come last, and dependants are deleted first. Only an autoscaler goes before its replacement comes.
        """
        kind = self._catalogue.kind_of(action.body)
        if action.body["kind"] in _RANKS:
            rank = _RANKS[action.body["kind"]]
        elif kind and kind.is_queued and kind.kind not in self._run_parts:
            rank = _AFTER_PLATFORM + 1
        elif kind and kind.scales:
            rank = _AFTER_PLATFORM + (2 if action.makes_way else 3)
        else:
            rank = _AFTER_PLATFORM
        return (1, -rank) if action.is_cleanup else (0, rank)

    def _starts_pods(self, body: Json) -> bool:
        """Returns whether an object is a workload or an autoscaler, and so not something that another one uses."""
        kind = self._catalogue.kind_of(body)
        return bool(kind and (kind.is_queued or kind.scales) and kind.kind not in self._run_parts)

    def _was_admitted(self, live: Json, suspend: KeyPath) -> bool:
        """Returns whether a run was resumed because Kueue admitted it.

        Workloads are read only for a run that someone other than Kueue resumed.
        """
        return not dig(live, suspend) and (
            KUEUE in managers_of(live, suspend) or live["metadata"]["uid"] in self._admitted()
        )

    def _is_adopted(self, body: Json) -> bool:
        return body["kind"] == "Namespace" and body["metadata"]["name"] in self._adopted

    def _target(self, body: Json) -> _Target | None:
        """Returns what an object scales, if it is an autoscaler."""
        kind = self._catalogue.kind_of(body)
        if not (kind and kind.scales and kind.scales.target):
            return None
        target = dig(body, kind.scales.target, {})
        return target.get("kind", "Deployment"), identity(body)[2], target.get("name")

    def _count(self, wanted: Json, live: Json, path: FieldPath) -> int | None:
        """Returns the replicas that an autoscaled object should have. That is the live count, unless it is stuck.

        A HorizontalPodAutoscaler does nothing while its target has no replica.
        """
        count: int | None = dig(live, path)
        return self._scaled[identity(wanted)[1:]] if count == 0 else count

    def _autoscaled(self, body: Json) -> FieldPath | None:
        """Returns the path of an object's replica count, if an autoscaler sets it."""
        kind = self._catalogue.kind_of(body)
        return kind.replicas if kind and identity(body)[1:] in self._scaled else None


def _disturbs_run(path: KeyPath) -> bool:
    return path[0] != "metadata" and path[-1] != "ttlSecondsAfterFinished"


def _is_immutable(kind: Kind | None, wanted: Json, live: Json, path: KeyPath) -> bool:
    if kind is None:
        return False
    if path in kind.grows_only:
        return parse(dig(live, path, 0)) > parse(dig(wanted, path, 0))
    return any(path[: len(fixed)] == fixed for fixed in kind.immutable)


def _with(body: Json, path: Sequence[str], value: object) -> Json:
    return body | {path[0]: _with(body[path[0]], path[1:], value) if path[1:] else value}
