"""Matches labels against a Kubernetes label selector, as k8s.io/apimachinery/pkg/labels/selector.go does."""

from collections.abc import Mapping

from gpuplane.model.values import Json, dig


def unmet(labels: Mapping[str, str], selector: Json) -> list[Json]:
    """Returns the requirements of a selector that the labels do not meet, each in the form of `matchExpressions`."""
    wanted = dig(selector, ("matchLabels",), {})
    equal = [{"key": key, "operator": "In", "values": [value]} for key, value in wanted.items()]
    return [
        test for test in (*equal, *dig(selector, ("matchExpressions",), ())) if not satisfies(labels, test)
    ]


def satisfies(labels: Mapping[str, str], requirement: Json) -> bool:
    key, operator = str(requirement.get("key")), str(requirement.get("operator"))
    if operator in ("Exists", "DoesNotExist"):
        return (key in labels) == (operator == "Exists")
    return (labels.get(key) in (requirement.get("values") or ())) == (operator == "In")


def spelled(requirement: Json) -> str:
    """Formats a requirement as kubectl's `--selector` takes it."""
    key, operator, values = (
        requirement.get("key"),
        requirement.get("operator"),
        requirement.get("values") or [],
    )
    if operator in ("Exists", "DoesNotExist"):
        return f"{'' if operator == 'Exists' else '!'}{key}"
    if len(values) == 1:
        return f"{key}{'=' if operator == 'In' else '!='}{values[0]}"
    return f"{key} {str(operator).lower()} ({','.join(map(str, values))})"
