"""Reads the `pods` of a Cluster, a Hardware or a storage class, and a Cluster's `namespaceLabels`."""

from collections.abc import Iterable, Mapping

from gpuplane.load.declarations import Declarations
from gpuplane.model import labels, quantities, rules
from gpuplane.model.devices import GPU_VARIABLES
from gpuplane.model.findings import Origin
from gpuplane.model.hardware import Hardware, PodSettings
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json

_OWNERS = {
    "gpuplane": ("cost/", "gpuplane.dev/", labels.MANAGED_BY),
    "Kueue": ("kueue.x-k8s.io/",),
    "Argo CD": ("argocd.argoproj.io/",),
    "Pod Security": (
        "pod-security.kubernetes.io/",
        "container.apparmor.security.beta.kubernetes.io/",
        "container.seccomp.security.alpha.kubernetes.io/",
        "seccomp.security.alpha.kubernetes.io/",
    ),
    "Kubernetes": (
        "apps.kubernetes.io/",
        "batch.kubernetes.io/",
        "controller-revision-hash",
        "controller-uid",
        "job-name",
        "kubernetes.io/config.mirror",
        "pod-template-hash",
        "statefulset.kubernetes.io/",
    ),
    "an operator": (
        "jobset.sigs.k8s.io/",
        "leaderworkerset.sigs.k8s.io/",
        "ray.io/",
        "serving.kserve.io/",
        "training.kubeflow.org/",
    ),
}
"""The keys, and the prefixes of keys, by which each of these finds or steers pods."""
_NAMESPACE_OWNERS = {
    **{owner: _OWNERS[owner] for owner in ("gpuplane", "Pod Security")},
    "Argo CD": ("argocd.argoproj.io/instance",),
    "Kubernetes": (labels.NAMESPACE_NAME,),
}
"""The same for namespaces. Their other labels are for administrators to set, such as Argo CD's `managed-by`."""


def read_pod_settings(known: Declarations, holder: Json, origin: Origin, owner: str) -> PodSettings | None:
    """Reads the `pods` of `holder`, which is at `origin`. Returns None if it has none."""
    if not (written := holder.get("pods")):
        return None
    origin = origin.at("pods")
    for field in ("labels", "annotations"):
        _check_keys(known, written.get(field, {}), origin.at(field), _OWNERS)
    for name in (name for name in written.get("envVars", ()) if name in GPU_VARIABLES):
        message = f"{name} would let containers choose their own GPUs"
        help = "remove it: the device plugin sets it, and gpuplane does for containers without GPUs"
        known.report(rules.PLATFORM_FIELD, message, origin.at("envVars", name, on_key=True), help)
    if "overhead" in written and "runtimeClass" not in written:
        help = "name the RuntimeClass that has this overhead, beside it"
        place = origin.at("overhead", on_key=True)
        known.report(rules.MISSING_FIELD, "overhead needs a runtimeClass", place, help)
    return PodSettings(
        owner,
        origin,
        runtime_class=written.get("runtimeClass"),
        overhead={name: quantities.parse(text) for name, text in sorted(written.get("overhead", {}).items())},
        labels=written.get("labels", {}),
        annotations=written.get("annotations", {}),
        variables=written.get("envVars", {}),
    )


def read_namespace_labels(known: Declarations, spec: Json, origin: Origin) -> Mapping[str, str]:
    written: Mapping[str, str] = spec.get("namespaceLabels", {})
    _check_keys(known, written, origin.at("namespaceLabels"), _NAMESPACE_OWNERS)
    return written


def check_overhead(known: Declarations, cluster: Cluster, pools: Iterable[Hardware]) -> None:
    """Reports the first overhead that takes a whole node. Each component would otherwise be blamed for it."""
    too_large = (
        (hardware, runtime, name)
        for hardware in pools
        if (runtime := cluster.runtime_of(hardware))
        for name, amount in runtime.overhead.items()
        if amount >= hardware.node[name]
    )
    if first := next(too_large, None):
        hardware, runtime, name = first
        message = (
            f"an overhead of {hardware.amount(name, runtime.overhead[name])} leaves no room for a pod, "
            f"as one {hardware.name} node has {quantities.readable(name, hardware.node[name])}"
        )
        help = "copy the RuntimeClass's overhead.podFixed with its units, such as 250m and 160Mi"
        known.report(rules.INVALID_VALUE, message, runtime.origin.at("overhead", name), help)


def _check_keys(
    known: Declarations, written: Mapping[str, str], origin: Origin, owners: Mapping[str, tuple[str, ...]]
) -> None:
    """Reports each label or annotation that belongs to gpuplane or to another program."""
    for key in written:
        prefix, slash, _ = key.partition("/")
        for owner in (owner for owner, keys in owners.items() if key in keys or prefix + slash in keys):
            help = "remove it" + (
                "; a Tenant's podSecurity sets its level" if owner == "Pod Security" else ""
            )
            message = f"{key} belongs to {owner}"
            known.report(rules.PLATFORM_FIELD, message, origin.at(key, on_key=True), help)
