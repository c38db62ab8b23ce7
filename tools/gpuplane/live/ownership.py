"""Decides who owns a live object, and whether it may ever be deleted."""

from contextlib import suppress

import orjson

from gpuplane.live.managers import OURS, SYNCERS, managers_of
from gpuplane.model import labels
from gpuplane.model.values import Json

TRACKING = "argocd.argoproj.io/tracking-id"
_INSTANCE = "app.kubernetes.io/instance"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# These stay even if someone has removed the annotations that say so.
_KEPT_KINDS = ("Namespace", "PersistentVolumeClaim")
_KEPT_NAMES = (("NetworkPolicy", "default-deny"), ("ConfigMap", "kueue-manager-config"))


def is_ours(live: Json, env: str) -> bool:
    """Returns whether a live object that has a published name belongs to this environment.

    It still does after a person has changed its labels.
    """
    if _is_labelled(live, env):
        return True
    marked = labels.of(live, labels.ENVIRONMENT)
    if marked not in ("", env) and SYNCERS & {*managers_of(live, ("metadata", "labels", labels.ENVIRONMENT))}:
        return False
    with suppress(orjson.JSONDecodeError):
        if _is_labelled(orjson.loads(labels.annotation(live, _LAST_APPLIED)), env):
            return True
    return OURS in managers_of(live) or application_of(live).startswith(f"{env}.")


def application_of(live: Json) -> str:
    """Returns the Argo CD Application that tracks an object, by annotation or by label. It is empty if none does."""
    by_label = (SYNCERS - {OURS}) & {*managers_of(live, ("metadata", "labels", _INSTANCE))}
    return labels.annotation(live, TRACKING).partition(":")[0] or (
        labels.of(live, _INSTANCE) if by_label else ""
    )


def is_kept(live: Json) -> bool:
    """Returns whether an object must stay after it is no longer rendered."""
    return (
        live["kind"] in _KEPT_KINDS
        or (live["kind"], live["metadata"]["name"]) in _KEPT_NAMES
        or "Prune=false" in labels.annotation(live, "argocd.argoproj.io/sync-options")
    )


def _is_labelled(body: Json, env: str) -> bool:
    return all(labels.of(body, key) == value for key, value in labels.for_environment(env).items())
