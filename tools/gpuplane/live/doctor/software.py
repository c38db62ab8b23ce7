"""Kubernetes itself, the kinds that add-ons bring, and storage classes."""

import re
from collections.abc import Iterator

from gpuplane.live.doctor.subject import Results, Subject, name_of
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing, suggestion
from gpuplane.model.objects import KUEUE
from gpuplane.model.values import descend, dig, dotted

_KUEUE_KINDS = ("ClusterQueue", "Cohort", "LocalQueue", "ResourceFlavor", "Workload", "WorkloadPriorityClass")
_CLUSTER_POLICY = ("nvidia.com/v1", "ClusterPolicy")
# Add-ons whose kinds no component renders, so that components/kinds.yaml does not name them.
_PLATFORM_ADDONS = {
    "gpu-operator": [_CLUSTER_POLICY],
    "openshift-ai": [("infrastructure.opendatahub.io/v1", "HardwareProfile")],
    "prometheus-operator": [("monitoring.coreos.com/v1", "PrometheusRule")],
}


def version(subject: Subject) -> Results:
    cluster, found = subject.cluster, subject.facts.version()
    # Providers append to the minor version, as in "34+".
    running = ".".join(re.sub(r"\D", "", found.get(part, "")) for part in ("major", "minor"))
    if running != cluster.kubernetes:
        message = f"{cluster.name} runs Kubernetes {running}, and declares {cluster.kubernetes}"
        help = f'declare "{running}", so that the gate checks objects against the right schemas'
        yield Finding(rules.CLUSTER_VERSION, message, subject.at("kubernetes"), help)
    actual = "openshift" if "security.openshift.io/v1" in subject.facts.groups() else "kubernetes"
    if actual != cluster.distribution:
        message = f"{cluster.name} is {'' if actual == 'openshift' else 'not '}OpenShift"
        help = f"declare distribution: {actual}, or its pods get the wrong DNS and user ids"
        yield Finding(rules.CLUSTER_VERSION, message, subject.at("distribution"), help)


def kinds(subject: Subject) -> Results:
    cluster = subject.cluster
    needed = [(KUEUE, kind) for kind in _KUEUE_KINDS]
    needed += [(KUEUE, "Topology")] if any(pool.topology for pool in subject.pools) else []
    if lacking := _lacking(subject, needed):
        help = f"install or upgrade Kueue: gpuplane needs {KUEUE}"
        yield Finding(
            rules.MISSING_CRD, f"{cluster.name} {lacking}", cluster.origin.at("metadata", "name"), help
        )
    for index, addon in enumerate(cluster.addons):
        brought = [key for key, kind in subject.catalogue.kinds.items() if kind.addon == addon]
        brought += _PLATFORM_ADDONS.get(addon, [])
        if not brought:
            yield f"no kind is known by which to tell whether {addon} is installed"
        elif lacking := _lacking(subject, brought):
            help = f"install or upgrade {addon}, or remove it from addons"
            yield Finding(rules.MISSING_CRD, f"{cluster.name} {lacking}", subject.at("addons", index), help)
    scaling = [(KUEUE, "AdmissionCheck"), (KUEUE, "ProvisioningRequestConfig")]
    for pool in (each for each in subject.pools if each.provisioning is not None):
        if lacking := _lacking(subject, [*scaling, ("autoscaling.x-k8s.io/v1", "ProvisioningRequest")]):
            place = pool.origin.at("spec", "autoscale", on_key=True)
            help = "switch on ProvisioningRequests in the cluster autoscaler, or remove autoscale"
            yield Finding(rules.MISSING_CRD, f"{cluster.name} {lacking}", place, help)


def storage(subject: Subject) -> Results:
    for name, declared in subject.cluster.storage_classes.items():
        present = list(map(name_of, subject.facts.list("storage.k8s.io/v1", "StorageClass")))
        if (wanted := declared["className"]) not in present:
            message = f"{subject.cluster.name} has no StorageClass {wanted}"
            place = subject.at("storageClasses", name, "className")
            yield Finding(rules.STORAGE_CLASS, message, place, suggestion(wanted, present, "it has"))


def gpu_operator(subject: Subject) -> Results:
    """Its ClusterPolicy has to name the rendered ConfigMaps, or no GPU is cut."""
    for wanted in (body for body in subject.settings if body["kind"] == _CLUSTER_POLICY[1]):
        live = next(iter(subject.facts.list(*_CLUSTER_POLICY)), {})
        leaves = (
            (path, value) for path, value in descend(wanted["spec"], ("spec",)) if isinstance(value, str)
        )
        if wrong := [f"{dotted(path)}: {value}" for path, value in leaves if dig(live, path) != value]:
            pool = next(each for each in subject.pools if each.slices)
            message = f"no ClusterPolicy of the GPU Operator has {listing(wrong)}"
            help = f"merge the rendered clusters/{subject.cluster.name}/admin/gpu-operator.yaml into it"
            yield Finding(
                rules.OPERATOR_SETTINGS, message, pool.origin.at("spec", "slices", on_key=True), help
            )


def _lacking(subject: Subject, needed: list[tuple[str, str]]) -> str:
    absent = "; ".join(_absent(subject, needed))
    return absent and f"does not serve {absent}"


def _absent(subject: Subject, needed: list[tuple[str, str]]) -> Iterator[str]:
    for api_version in dict.fromkeys(each for each, _ in needed):
        group = api_version.partition("/")[0]
        wanted = [kind for each, kind in needed if each == api_version]
        if found := [kind for kind in wanted if not subject.facts.serves(api_version, kind)]:
            others = [
                each
                for each in subject.facts.groups()
                if each.startswith(f"{group}/") and each != api_version
            ]
            yield f"{', '.join(found)} in {api_version}" + (f" (it has {listing(others)})" if others else "")
