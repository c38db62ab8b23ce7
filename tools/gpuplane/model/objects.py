"""What all Kubernetes objects have in common, and the addresses that several stages name."""

from gpuplane.model.values import Json, dig

KUEUE_GROUP = "kueue.x-k8s.io"
KUEUE = f"{KUEUE_GROUP}/v1beta2"
OWN_CLUSTER = "https://kubernetes.default.svc"
"""The API server as its own pods know it, Argo CD among them."""

Identity = tuple[str, str, str, str]
"""Group, kind, namespace and name."""


def identity(body: Json) -> Identity:
    metadata = body["metadata"]
    group = body["apiVersion"].rpartition("/")[0]
    return group, body["kind"], metadata.get("namespace", ""), metadata["name"]


def title(body: Json) -> str:
    _, kind, namespace, name = identity(body)
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def condition(body: Json, kind: str) -> Json:
    """Empty if there is none."""
    return next((each for each in dig(body, ("status", "conditions"), ()) if each.get("type") == kind), {})


def is_being_deleted(body: Json) -> bool:
    return "deletionTimestamp" in body["metadata"]
