"""Refuses pods that OpenShift would not create, and settings that Red Hat's Kueue would not take.

The constraint `restricted-v2` is in bindata/bootkube/scc-manifests/ of openshift/cluster-kube-apiserver-operator, and
pkg/securitycontextconstraints/sccmatching/provider.go of openshift/apiserver-library-go applies it.
"""

from collections.abc import Iterator, Sequence

from gpuplane.gate.places import Places
from gpuplane.model import rules
from gpuplane.model.clouds.distributions import LONGEST_WAIT, OPENSHIFT, has_red_hat_kueue
from gpuplane.model.findings import Finding, KeyPath, Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Hardware
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import duration, seconds
from gpuplane.model.values import Json, dig

_OWN_CONSTRAINT = "anyuid"
"""The add-on by which the platform team says that tenants' pods may use a wider constraint."""
_FIRST_ID = 1_000_000_000
"""Each namespace gets a range of ids from here on. Which one is not known until it exists."""
_SHORTEST_WAIT, _MOST_RESOURCES, _MOST_CLASSES = 30, 16, 8


def check_constraint(manifest: Manifest, workload: Workload, cluster: Cluster) -> Iterator[Finding]:
    """Refuses the first thing in a workload's pods that `restricted-v2` does not allow."""
    if cluster.distribution != OPENSHIFT or _OWN_CONSTRAINT in cluster.addons:
        return
    for pods in workload.pod_sets:
        is_inline = dig(workload.body, pods.path) is not pods.template
        for path, what in _beyond_restricted(pods.template["spec"]):
            message = f"OpenShift would refuse the pods of {manifest.component_name}, which {what}"
            help = (
                "remove that, or have an administrator allow it in a SecurityContextConstraints, "
                f"and then list {_OWN_CONSTRAINT} under the addons of cluster {cluster.name}"
            )
            place = _place(manifest, workload.body, (*pods.path, *(() if is_inline else ("spec",)), *path))
            yield manifest.finding(rules.OPENSHIFT_CONSTRAINT, message, place, help)
            return


def _beyond_restricted(pod: Json) -> Iterator[tuple[KeyPath, str]]:
    """Yields what Pod Security's level `baseline` allows and the constraint does not, each with its path."""
    owners: list[KeyPath] = [
        (key, index) for key in ("initContainers", "containers") for index in range(len(pod.get(key) or ()))
    ]
    for owner in [(), *owners]:
        path = (*owner, "securityContext")
        context = dig(pod, path, {})
        for field, word in (("runAsUser", "user"), ("fsGroup", "group")):
            if (number := dig(context, (field,), _FIRST_ID)) < _FIRST_ID:
                yield (*path, field), f"ask for {word} {number}, where OpenShift assigns one"
        for index, name in enumerate(dig(context, ("capabilities", "add"), ())):
            if name != "NET_BIND_SERVICE":
                yield (*path, "capabilities", "add", index), f"add the capability {name}"
        if context.get("allowPrivilegeEscalation"):
            yield (*path, "allowPrivilegeEscalation"), "allow privilege escalation"
        if (profile := dig(context, ("seccompProfile", "type"), "RuntimeDefault")) != "RuntimeDefault":
            yield (*path, "seccompProfile", "type"), f"have the seccomp profile {profile}"


def _place(manifest: Manifest, body: Json, path: KeyPath) -> Origin:
    if (component := manifest.component) is None:
        return manifest.origin
    if component.raw_path(body) is not None:
        return Places(component, body).of(path)
    is_id = path[-1] in ("runAsUser", "fsGroup")
    return component.at("user" if is_id and "user" in component.parameters else "traits")


def check_red_hat_kueue(cluster: Cluster, present: Sequence[Hardware]) -> Iterator[Finding]:
    """Checks the limits of pkg/apis/kueueoperator/v1/types.go in openshift/kueue-operator."""
    if not has_red_hat_kueue(cluster):
        return
    origin = cluster.origin.at("spec")
    if not _SHORTEST_WAIT <= seconds(cluster.pods_ready_timeout) <= LONGEST_WAIT:
        message = (
            f"Red Hat's Kueue waits from {duration(_SHORTEST_WAIT)} to {duration(LONGEST_WAIT)} for pods"
        )
        yield Finding(rules.INVALID_VALUE, message, origin.at("kueue", "podsReadyTimeout"))
    classes: dict[str | None, set[str]] = {}
    for hardware in present:
        if hardware.device_class:
            classes.setdefault(hardware.resource, set()).add(hardware.device_class)
    if len(classes) > _MOST_RESOURCES or any(len(names) > _MOST_CLASSES for names in classes.values()):
        message = f"Red Hat's Kueue takes {_MOST_RESOURCES} resources with {_MOST_CLASSES} device classes each, at most"
        yield Finding(rules.INVALID_VALUE, message, origin.at("nodes", on_key=True))
