"""Checks the version of Kubernetes, the kinds that Kueue and add-ons install, and storage classes."""

import re

from gpuplane.live.doctor.subject import Results, Subject, labels_of
from gpuplane.live.objects import name_of
from gpuplane.model import rules
from gpuplane.model.clouds.provisioning import provisioning_class
from gpuplane.model.findings import Finding, Origin, listing, suggestion
from gpuplane.model.objects import KUEUE
from gpuplane.model.platform_kinds import LEAST_KUBERNETES
from gpuplane.model.values import Json, descend, dig, dotted

_KUEUE_KINDS = ("ClusterQueue", "Cohort", "LocalQueue", "ResourceFlavor", "Workload", "WorkloadPriorityClass")
_SCALING = [
    (KUEUE, "AdmissionCheck"),
    (KUEUE, "ProvisioningRequestConfig"),
    ("autoscaling.x-k8s.io/v1", "ProvisioningRequest"),
]
_CLUSTER_POLICY = ("nvidia.com/v1", "ClusterPolicy")
# Add-ons whose kinds no component renders, so that components/kinds.yaml does not name them.
_PLATFORM_ADDONS = {
    "cert-manager": [("cert-manager.io/v1", "Certificate"), ("cert-manager.io/v1", "Issuer")],
    "gpu-operator": [_CLUSTER_POLICY],
    "openshift-ai": [("infrastructure.opendatahub.io/v1", "HardwareProfile")],
    "prometheus-operator": [("monitoring.coreos.com/v1", "PrometheusRule")],
}


def version(subject: Subject) -> Results:
    """Checks the cluster's version and distribution."""
    cluster, found = subject.cluster, subject.client.read("/version", "read its version")
    # Providers append to the minor version, as in "34+".
    running = ".".join(re.sub(r"\D", "", found.get(part, "")) for part in ("major", "minor"))
    if _minor(running) < _minor(LEAST_KUBERNETES):
        message = f"{cluster.name} runs Kubernetes {running}, and gpuplane needs {LEAST_KUBERNETES} or newer"
        help = "upgrade the cluster: it has no admission policies, so members can run pods without quota"
        yield Finding(rules.CLUSTER_VERSION, message, subject.at("kubernetes"), help)
    elif running != cluster.kubernetes:
        message = f"{cluster.name} runs Kubernetes {running}, and declares {cluster.kubernetes}"
        help = f'declare "{running}", so that the gate checks objects against the right schemas'
        yield Finding(rules.CLUSTER_VERSION, message, subject.at("kubernetes"), help)
    actual = "openshift" if "security.openshift.io/v1" in subject.api_versions else "kubernetes"
    if (actual == "openshift") != (cluster.distribution == "openshift"):
        message = f"{cluster.name} is {'' if actual == 'openshift' else 'not '}OpenShift"
        help = f"declare distribution: {actual}, or its pods get the wrong DNS and user ids"
        yield Finding(rules.CLUSTER_VERSION, message, subject.at("distribution"), help)


def kinds(subject: Subject) -> Results:
    """Checks that the cluster serves the kinds of Kueue, of each declared add-on, and of autoscaling."""
    cluster = subject.cluster
    needed = [(KUEUE, kind) for kind in _KUEUE_KINDS]
    needed += [(KUEUE, "Topology")] if any(pool.topology for pool in subject.pools) else []
    help = f"install or upgrade Kueue: gpuplane needs {KUEUE}"
    yield from _missing_kinds(subject, needed, cluster.origin.at("metadata", "name"), help)
    for index, addon in enumerate(cluster.addons):
        needed = [key for key, kind in subject.catalogue.kinds.items() if kind.addon == addon]
        needed += _PLATFORM_ADDONS.get(addon, [])
        if not needed:
            yield f"{addon} has no known kind, so gpuplane cannot check that it is installed"
        help = f"install or upgrade {addon}, or remove it from addons"
        yield from _missing_kinds(subject, needed, subject.at("addons", index), help)
    help = "switch on ProvisioningRequests in the cluster autoscaler, or set provisioningClass: none"
    for pool in (pool for pool in subject.pools if provisioning_class(pool, cluster)):
        yield from _missing_kinds(subject, _SCALING, pool.origin.at("spec", "autoscale", on_key=True), help)


def storage(subject: Subject) -> Results:
    """Checks that each declared storage class exists."""
    for name, declared in subject.cluster.storage_classes.items():
        present = list(map(name_of, subject.objects("storage.k8s.io/v1", "StorageClass")))
        if (wanted := declared["className"]) not in present:
            message = f"{subject.cluster.name} has no StorageClass {wanted}"
            place = subject.at("storageClasses", name, "className")
            yield Finding(rules.STORAGE_CLASS, message, place, suggestion(wanted, present, "it has"))


def storage_nodes(subject: Subject) -> Results:
    """Checks that some node has each storage class's `nodeLabels`, which the pods that mount it select."""
    for name, declared in subject.cluster.storage_classes.items():
        wanted = declared.get("nodeLabels", {})
        if not wanted or any(
            wanted.items() <= labels_of(node).items() for node in subject.nodes if subject.pool_of(node)
        ):
            continue
        shown = listing(map("=".join, wanted.items()))
        growing = (pool for pool in subject.pools if pool.autoscale is not None)
        if any(
            all(pool.node_labels.get(key, value) == value for key, value in wanted.items())
            for pool in growing
        ):
            yield f"no node has {shown} for the storage class {name}, but an autoscaler may add one"
            continue
        message = f"no node of any Hardware has {shown}, so a pod that mounts a {name} volume never starts"
        seen = {f"{key}={own[key]}" for own in map(labels_of, subject.nodes) for key in wanted if key in own}
        help = "correct the labels, or label the nodes" + (
            f". They have {listing(sorted(seen))}" if seen else ""
        )
        yield Finding(
            rules.STORAGE_CLASS, message, subject.at("storageClasses", name, "nodeLabels", on_key=True), help
        )


def gpu_operator(subject: Subject) -> Results:
    """Checks that the GPU Operator's ClusterPolicy has the rendered settings, which slice GPUs and measure them."""
    for wanted in (body for body in subject.settings if body["kind"] == _CLUSTER_POLICY[1]):
        live = next(iter(subject.objects(*_CLUSTER_POLICY)), {})
        has = _settings(live)
        if wrong := [text for text in _settings(wanted) if text not in has]:
            origin = next(pool.origin for pool in subject.pools if pool.slices)
            message = f"no ClusterPolicy of the GPU Operator has {listing(wrong)}"
            help = f"merge the rendered clusters/{subject.cluster.name}/admin/gpu-operator.yaml into it"
            yield Finding(rules.OPERATOR_SETTINGS, message, origin.at("spec", "slices", on_key=True), help)


def _settings(policy: Json) -> list[str]:
    """Lists a ClusterPolicy's texts and switches. Variables go by name, as an administrator may add others."""
    found = []
    for path, value in descend(policy.get("spec", {}), ("spec",)):
        if path[-2:-1] == ("env",):
            found.append(f"{dotted(path[:-1])}: {dig(value, ('name',))}={dig(value, ('value',))}")
        elif "env" not in path and isinstance(value, str | bool):
            found.append(f"{dotted(path)}: {'true' if value is True else value}")
    return found


def _minor(version: str) -> int:
    return int(version.partition(".")[2] or 0)


def _missing_kinds(subject: Subject, needed: list[tuple[str, str]], place: Origin, help: str) -> Results:
    """Yields one finding for those of these API versions and kinds that the cluster does not serve, if any."""
    parts = []
    for api_version in dict.fromkeys(wanted for wanted, _ in needed):
        missing = [kind for own, kind in needed if own == api_version and not subject.serves(own, kind)]
        group = api_version.partition("/")[0] + "/"
        others = [other for other in subject.api_versions if other.startswith(group) and other != api_version]
        has = f" (it has {listing(others)})" if others else ""
        parts += [f"{', '.join(missing)} in {api_version}{has}"] if missing else []
    if parts:
        message = f"{subject.cluster.name} does not serve {'; '.join(parts)}"
        yield Finding(rules.MISSING_CRD, message, place, help)
