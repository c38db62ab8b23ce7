"""Reads the fields that all Kubernetes objects have, and names the addresses that several stages use."""

from gpuplane.model.values import Json, dig

KUEUE_GROUP = "kueue.x-k8s.io"
KUEUE = f"{KUEUE_GROUP}/v1beta2"
OWN_CLUSTER = "https://kubernetes.default.svc"
"""The API server's address from inside its own cluster, as Argo CD uses it."""

Identity = tuple[str, str, str, str]
"""Group, kind, namespace and name."""


def identity(body: Json) -> Identity:
    metadata = body["metadata"]
    group = body["apiVersion"].rpartition("/")[0]
    return group, body["kind"], metadata.get("namespace", ""), metadata["name"]


def title(body: Json) -> str:
    """Names an object for a message, as in "Job nlp-prod/sft"."""
    _, kind, namespace, name = identity(body)
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def condition(body: Json, kind: str) -> Json:
    """Returns an object's status condition of one type, or an empty map."""
    return next((item for item in dig(body, ("status", "conditions"), ()) if item.get("type") == kind), {})


def is_being_deleted(body: Json) -> bool:
    return "deletionTimestamp" in body["metadata"]
