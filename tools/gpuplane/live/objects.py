"""Reads the metadata and conditions of live objects."""

from datetime import datetime

from gpuplane.model.objects import condition
from gpuplane.model.values import Json, dig


def name_of(body: Json) -> str:
    return str(body["metadata"]["name"])


def owners(body: Json) -> list[str]:
    """Returns the uids of an object's owners. One that has any was made by a controller, which may copy our labels."""
    return [owner["uid"] for owner in dig(body, ("metadata", "ownerReferences"), ())]


def true_condition(body: Json, *kinds: str) -> Json:
    """Returns the first of these conditions that is true, or an empty map if none is."""
    return next((found for kind in kinds if (found := condition(body, kind)).get("status") == "True"), {})


def changed_at(found: Json) -> datetime | None:
    """Returns when a condition last changed."""
    return time_of(found.get("lastTransitionTime"))


def created_at(body: Json) -> datetime | None:
    return time_of(body["metadata"].get("creationTimestamp"))


def age_order(body: Json) -> tuple[str, str]:
    """Returns a key that sorts the oldest object first."""
    return body["metadata"]["creationTimestamp"], name_of(body)


def time_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
