"""Reading the status of live objects."""

from datetime import datetime

from gpuplane.model.objects import condition
from gpuplane.model.values import Json, dig


def holding(body: Json, *kinds: str) -> Json:
    """The first of these conditions that is true. Empty if none is."""
    return next((found for kind in kinds if (found := condition(body, kind)).get("status") == "True"), {})


def changed(found: Json) -> datetime | None:
    return _time(found.get("lastTransitionTime"))


def created(body: Json) -> datetime | None:
    return _time(body["metadata"].get("creationTimestamp"))


def age_order(body: Json) -> tuple[str, str]:
    return body["metadata"]["creationTimestamp"], body["metadata"]["name"]


def owners(body: Json) -> list[str]:
    return [each["uid"] for each in dig(body, ("metadata", "ownerReferences"), ())]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
