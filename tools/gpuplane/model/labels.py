"""Names the labels and annotations that are part of gpuplane's public interface."""

from gpuplane.model.platform import Tenant
from gpuplane.model.values import Json, dig

PROJECT = "cost/project"
COST_CENTER = "cost/center"
ENVIRONMENT = "cost/environment"
COMPONENT = "cost/component"
MANAGED_BY = "app.kubernetes.io/managed-by"
NAME = "gpuplane.dev/name"
TYPE = "gpuplane.dev/type"
HARDWARE = "gpuplane.dev/hardware"
STATE = "gpuplane.dev/state"
HELD_QUEUE = "gpuplane.dev/held-queue"
TRAITS = "gpuplane.dev/traits"
SUBMITTED = "gpuplane.dev/submitted"
SUBMITTED_BY = "gpuplane.dev/submitted-by"
CANCELLED_BY = "gpuplane.dev/cancelled-by"
SOURCE = "gpuplane.dev/source"
CODE = "gpuplane.dev/code"
QUEUE = "kueue.x-k8s.io/queue-name"
PRIORITY = "kueue.x-k8s.io/priority-class"
NAMESPACE_NAME = "kubernetes.io/metadata.name"

KEEP = {
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
}
"""Annotations that keep an object after its source is removed, while its Application stays Synced."""


def of(body: Json, key: str) -> str:
    """Returns the value of one of an object's labels, or "" if it is missing."""
    return str(dig(body, ("metadata", "labels", key), ""))


def annotation(body: Json, key: str) -> str:
    """Returns the value of one of an object's annotations, or "" if it is missing."""
    return str(dig(body, ("metadata", "annotations", key), ""))


def for_environment(env: str) -> dict[str, str]:
    return {MANAGED_BY: "gpuplane", ENVIRONMENT: env}


def for_tenant(tenant: Tenant, env: str) -> dict[str, str]:
    return {**for_environment(env), PROJECT: tenant.name, COST_CENTER: tenant.cost_center}


def priority_of(body: Json) -> str:
    """Returns an object's priority as the Platform names it, without the environment in its class's name."""
    return of(body, PRIORITY).partition(".")[0]
