"""How a cluster differs from what an environment has published."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpuplane.model.values import Json

Verb = Literal["create", "patch", "replace", "delete", "manual", "conflict"]
"""`manual` is for what `apply` leaves to a person, and `conflict` for a name that someone else's object has."""


@dataclass(frozen=True)
class FieldChange:
    """One field. A side that lacks it is None."""

    field: str
    wanted: Any
    live: Any
    by: Sequence[str] = ()
    """The field managers that wrote the live value."""


@dataclass(frozen=True)
class Action:
    verb: Verb
    body: Json
    """As published, or for an orphan as it is in the cluster."""
    changes: Sequence[FieldChange] = ()
    note: str = ""

    @property
    def is_automatic(self) -> bool:
        return self.verb not in ("manual", "conflict")


@dataclass(frozen=True)
class Drift:
    cluster: str
    context: str
    compared: int
    actions: Sequence[Action]
    """In the order in which they are carried out."""
    kept: Sequence[Json]
    """What is no longer rendered, and stays on purpose."""


@dataclass(frozen=True)
class ActionResult:
    action: Action
    result: Literal["done", "failed", "skipped", "left"]
    reason: str = ""
