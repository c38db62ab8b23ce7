"""The types that say how a cluster differs from what an environment has published."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpuplane.model.values import Json

Verb = Literal["create", "patch", "replace", "delete", "manual", "conflict"]
"""`manual` is for what `apply` leaves to a person, and `conflict` for a name that someone else's object has."""


@dataclass(frozen=True)
class FieldChange:
    """A difference in one field. The side that lacks the field is None."""

    field: str
    wanted: Any
    live: Any
    by: Sequence[str] = ()
    """The field managers that wrote the live value."""


@dataclass(frozen=True)
class Action:
    """What must be done about one object."""

    verb: Verb
    body: Json
    """The published object. For one that is no longer published, it is the live one."""
    changes: Sequence[FieldChange] = ()
    note: str = ""
    makes_way: bool = False
    """Whether it is a deletion that must come before the write of what replaces the object."""

    @property
    def is_cleanup(self) -> bool:
        """Whether it is a deletion that waits until all is written."""
        return self.verb == "delete" and not self.makes_way

    @property
    def is_automatic(self) -> bool:
        return self.verb not in ("manual", "conflict")


@dataclass(frozen=True)
class Drift:
    """All the differences in one cluster."""

    cluster: str
    context: str
    compared: int
    actions: Sequence[Action]
    """They are in the order in which `apply` carries them out."""
    kept: Sequence[Json]
    """The objects that are no longer rendered, and stay on purpose."""


@dataclass(frozen=True)
class ActionResult:
    action: Action
    result: Literal["done", "failed", "skipped", "left"]
    reason: str = ""
