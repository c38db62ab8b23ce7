"""Recognises the values that the API server fills in, and those that it leaves out.

Whoever creates an object without server-side apply, as Argo CD does, is recorded as having written its
defaults. So defaults can only be recognised by their values.
"""

from typing import Any

from gpuplane.model.findings import KeyPath
from gpuplane.model.quantities import parse
from gpuplane.model.values import Json, dig

_DOUBLING = {"type": "Percent", "value": 100, "periodSeconds": 15}
# Kubernetes publishes the defaults of custom kinds only. The key here is a field, or its parent and the field.
_BUILT_IN: dict[str, tuple[Any, ...]] = {
    "dnsPolicy": ("ClusterFirst",),
    "spec.restartPolicy": ("Always",),
    "schedulerName": ("default-scheduler",),
    "terminationGracePeriodSeconds": (30,),
    "terminationMessagePath": ("/dev/termination-log",),
    "terminationMessagePolicy": ("File",),
    "imagePullPolicy": ("IfNotPresent", "Always"),
    "image.pullPolicy": ("IfNotPresent", "Always"),
    "protocol": ("TCP",),
    "httpGet.scheme": ("HTTP",),
    "httpGet.path": ("/",),
    "grpc.service": ("",),
    "timeoutSeconds": (1,),
    "periodSeconds": (10,),
    "successThreshold": (1,),
    "failureThreshold": (3,),
    "defaultMode": (0o644,),
    "expirationSeconds": (3600,),
    "hostPath.type": ("",),
    "fieldRef.apiVersion": ("v1",),
    "divisor": ("0",),
    "metadata": ({},),
    "resources": ({},),
    "securityContext": ({},),
    "spec.podSelector": ({},),
    "apiGroup": ("rbac.authorization.k8s.io",),
    "spec.backoffLimit": (6, 2**31 - 1),
    "spec.completions": (1,),
    "spec.parallelism": (1,),
    "completionMode": ("NonIndexed",),
    "manualSelector": (False,),
    "podReplacementPolicy": ("TerminatingOrFailed", "Failed"),
    "onPodConditions.status": ("True",),
    "spec.suspend": (False,),
    "concurrencyPolicy": ("Allow",),
    "successfulJobsHistoryLimit": (3,),
    "failedJobsHistoryLimit": (1,),
    "spec.replicas": (1,),
    "revisionHistoryLimit": (10,),
    "progressDeadlineSeconds": (600,),
    "strategy.type": ("RollingUpdate",),
    "rollingUpdate.maxSurge": ("25%",),
    "rollingUpdate.maxUnavailable": ("25%",),
    "spec.minReplicas": (1,),
    "selectPolicy": ("Max",),
    "scaleUp.stabilizationWindowSeconds": (0,),
    "scaleUp.policies": ([{"type": "Pods", "value": 4, "periodSeconds": 15}, _DOUBLING],),
    "scaleDown.policies": ([_DOUBLING],),
    "spec.type": ("ClusterIP",),
    "sessionAffinity": ("None",),
    "internalTrafficPolicy": ("Cluster",),
    "ipFamilyPolicy": ("SingleStack",),
    "volumeMode": ("Filesystem",),
    "allocationMode": ("ExactCount",),
    "spec.finalizers": (["kubernetes"],),
}
_COPIED_FROM = {"serviceAccount": "serviceAccountName", "targetPort": "port"}
_GENERATED = frozenset(
    (
        *("clusterIP", "clusterIPs", "ipFamilies", "volumeName"),
        *("kubernetes.io/metadata.name", "controller-uid", "job-name"),
        *("batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"),
    )
)
# Any other false, 0 or {} is stored as written, and losing it changes the meaning.
_OMITTED_WHEN_EMPTY = frozenset(
    (
        *("readOnly", "hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "paused"),
        *("publishNotReadyAddresses", "initialDelaySeconds", "minReadySeconds", "hostPort"),
        *("labels", "annotations", "nodeSelector", "matchLabels", "data", "limits", "requests"),
    )
)
_QUANTITIES = frozenset(
    (
        *("requests", "limits", "hard", "sizeLimit", "divisor", "target", "fairSharing"),
        *("nominalQuota", "borrowingLimit", "lendingLimit"),
    )
)


def is_built_in_default(live: Json, path: KeyPath) -> bool:
    """Returns whether a live field has a value that Kubernetes fills in for its own kinds."""
    names = [step for step in path if isinstance(step, str)]
    name, value = names[-1], dig(live, path)
    if value is None or name in _GENERATED:
        return True
    if name in _COPIED_FROM:
        return bool(value == dig(live, (*path[:-1], _COPIED_FROM[name])))
    return value in (*_BUILT_IN.get(name, ()), *_BUILT_IN.get(".".join(names[-2:]), ()))


def is_schema_default(live: Json, path: KeyPath, schema: Json) -> bool:
    """Returns whether a live field has the default that its kind's schema gives."""
    for step in path:
        inner = ("items",) if isinstance(step, int) else ("properties", step)
        schema = dig(schema, inner) or dig(schema, ("additionalProperties",), {})
    return isinstance(schema, dict) and "default" in schema and schema["default"] == dig(live, path)


def is_omitted(name: str, value: Any) -> bool:
    """Returns whether the server drops a field that has this value."""
    return value in (None, "", []) or (not value and name in _OMITTED_WHEN_EMPTY)


def same_quantity(path: KeyPath, wanted: Any, live: Any) -> bool:
    """Returns whether a field is a quantity and both values mean the same amount, as 1Gi and 1024Mi do."""
    try:
        return not _QUANTITIES.isdisjoint(path[-2:]) and parse(str(wanted)) == parse(str(live))
    except ValueError:
        return False
