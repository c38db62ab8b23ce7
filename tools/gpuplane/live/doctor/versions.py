"""Checks that Kueue, Argo CD and the add-ons are new enough for what is rendered. docs/clusters.md has the table.

The versions of Kueue are from its CHANGELOG folder and pkg/features/kube_features.go. That Kueue is at least 0.15
follows from the API that it serves, which `software.py` checks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpuplane.cluster.errors import NotFoundError
from gpuplane.live.doctor.installation import Version, version_of
from gpuplane.live.doctor.subject import Results, Subject, UnknownError
from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.platform_kinds import ARGOCD_GROUP
from gpuplane.model.values import Json, dig

KUEUE_FOR_DEVICES = (0, 18)
KUEUE_FOR_SHARED_NODES = (0, 18)
KUEUE_FOR_POD_SETS = {8: (0, 18), 10: (0, 19)}
"""The version that a workload needs if it has more pod templates than the key."""
KUEUE_FOR_RUNTIME_PATCHES = (0, 17)
TRAINER_WITH_RUNTIME_PATCHES = (2, 2)
KUBERAY_WITH_TOKENS = "1.5.1"
LEAST_ARGOCD = (3, 2)
_TRAINER = "kubeflow-trainer"


@dataclass(frozen=True)
class Operator:
    """An add-on's operator, of which Kueue needs some version."""

    image: str
    """A pattern for the end of its image's name."""
    least: Version


OPERATORS = {
    # From rayjobs.md and kubeflow/mpijobs.md in Kueue's site/content/en/docs/tasks/run.
    "kuberay": Operator("kuberay/operator", (1, 1)),
    "mpi-operator": Operator("mpi-operator", (0, 8)),
}


def kueue(subject: Subject) -> Results:
    """Checks Kueue's version against each feature in use that needs more than its API."""
    for least, what, otherwise, place in _needs(subject):
        if (version := subject.kueue.version) is None:
            yield f"{what} needs Kueue {spelled(least)}, and its Deployment does not show which version runs"
        elif version < least:
            message = (
                f"{what} needs Kueue {spelled(least)}, and {subject.cluster.name} has {spelled(version)}"
            )
            yield Finding(rules.OLD_VERSION, f"{message}: {otherwise}", place, "upgrade Kueue")
    for pool in subject.pools:
        for gate, field, is_used in (
            ("KueueDRAIntegration", "deviceClass", pool.device_class),
            ("TopologyAwareScheduling", "topology", pool.topology),
        ):
            if is_used and subject.kueue.gate(gate) is False:
                message = (
                    f"the {field} of {pool.name} needs Kueue's feature gate {gate}, which is switched off"
                )
                place = pool.origin.at("spec", field, on_key=True)
                yield Finding(rules.KUEUE_SETTINGS, message, place, "switch it on, and restart Kueue")


def _needs(subject: Subject) -> Iterator[tuple[Version, str, str, Origin]]:
    """Yields the least version of Kueue for each feature in use, with its name, what fails otherwise, and its place."""
    is_shared = len(subject.platform.users_of(subject.cluster)) > 1
    for pool in subject.pools:
        at = pool.origin.at("spec")
        if pool.device_class:
            what = f"the deviceClass of {pool.name}"
            yield KUEUE_FOR_DEVICES, what, "claimed GPUs are not counted", at.at("deviceClass")
        if pool.topology and (is_shared or len(pool.slices) > 1):
            what = f"the topology of {pool.name}, whose nodes have several flavors,"
            yield KUEUE_FOR_SHARED_NODES, what, "it gives out full nodes", at.at("topology", on_key=True)
    if _TRAINER in subject.cluster.addons and _has_runtime_patches(subject):
        what = f"Kubeflow Trainer {spelled(TRAINER_WITH_RUNTIME_PATCHES)}"
        yield KUEUE_FOR_RUNTIME_PATCHES, what, "it cannot place a TrainJob", _place_of(subject, _TRAINER)
    for sample in (sample for pods in subject.tenants() for sample in pods.samples):
        count = len(sample.workload.pod_sets)
        if least := max((own for most, own in KUEUE_FOR_POD_SETS.items() if count > most), default=None):
            yield least, f"{sample.title}, with {count} pod templates,", "it is never queued", sample.origin


def addons(subject: Subject) -> Results:
    """Checks the add-ons' operators against the versions that Kueue needs."""
    for name, operator in OPERATORS.items():
        if name not in subject.cluster.addons:
            continue
        images = (container["image"] for pod in subject.pods for container in pod["spec"]["containers"])
        own = (image for image in images if re.search(rf"(^|/){operator.image}:", image))
        if (version := min(filter(None, map(version_of, own)), default=None)) is None:
            yield f"{name} must be {spelled(operator.least)} or newer, and no running pod shows its version"
        elif version < operator.least:
            message = f"{subject.cluster.name} has {name} {spelled(version)}, and Kueue needs {spelled(operator.least)}"
            yield Finding(rules.OLD_VERSION, message, _place_of(subject, name), f"upgrade {name}")
    if _lacks_ray_tokens(subject):
        old = f"a kuberay before {KUBERAY_WITH_TOKENS}"
        message = f"{subject.cluster.name} has {old}, which makes no token for a ray-job"
        help = "upgrade it and its CRDs, or give the add-on tokens: false"
        yield Finding(rules.OLD_VERSION, message, _place_of(subject, "kuberay"), help)
    if _TRAINER in subject.cluster.addons and _has_runtime_patches(subject) is False:
        # Kueue sets that field: see pkg/controller/jobs/trainjob/trainjob_controller.go.
        least = spelled(TRAINER_WITH_RUNTIME_PATCHES)
        if (version := subject.kueue.version) is None:
            yield f"Kueue {spelled(KUEUE_FOR_RUNTIME_PATCHES)} needs {_TRAINER} {least}, and Kueue's version is unknown"
        elif version >= KUEUE_FOR_RUNTIME_PATCHES:
            message = (
                f"Kueue {spelled(version)} needs {_TRAINER} {least}, and this TrainJob has no runtimePatches"
            )
            yield Finding(rules.OLD_VERSION, message, _place_of(subject, _TRAINER), f"upgrade {_TRAINER}")


def argocd(subject: Subject) -> Results:
    """Checks that an Argo CD in this cluster knows `retry.refresh`, which is the newest field that is rendered."""
    schema = _schema(subject, f"{ARGOCD_GROUP}/v1alpha1", "Application")
    if (policy := _field(schema, "spec", "syncPolicy")) and not _field(policy, "retry", "refresh"):
        least = spelled(LEAST_ARGOCD)
        message = f"the Argo CD in {subject.cluster.name} is older than {least}, so it refuses the bootstrap"
        # Under any other address, the cluster is synced from elsewhere, and this Argo CD may be someone else's.
        is_ours = subject.cluster.server == OWN_CLUSTER
        help = f"upgrade it and its CRDs to {least} or newer" + (
            "" if is_ours else ", if it syncs this repository"
        )
        yield Finding(
            rules.OLD_VERSION, message, subject.at("server"), help, "error" if is_ours else "warning"
        )


def spelled(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def _place_of(subject: Subject, addon: str) -> Origin:
    return subject.at("addons", list(subject.cluster.addons).index(addon))


def _has_runtime_patches(subject: Subject) -> bool | None:
    """Returns whether the cluster's TrainJob has the field by which Kueue places it. None if there is no TrainJob."""
    schema = _schema(subject, "trainer.kubeflow.org/v1alpha1", "TrainJob")
    return bool(_field(schema, "spec", "runtimePatches")) if schema else None


def _lacks_ray_tokens(subject: Subject) -> bool:
    """Returns whether a ray-job asks for a token by a field that the cluster's RayJob does not have."""
    settings = subject.cluster.addons.get("kuberay")
    if settings is None or str(settings.get("tokens")).lower() == "false":
        return False
    cluster = _field(_schema(subject, "ray.io/v1", "RayJob"), "spec", "rayClusterSpec")
    return bool(cluster) and not _field(cluster, "authOptions")


def _schema(subject: Subject, api_version: str, kind: str) -> Json | None:
    """Returns a kind's schema, if it is served. Every user may read it here, unlike in its CRD."""
    if not subject.serves(api_version, kind):
        return None
    try:
        document = subject.client.read(f"/openapi/v3/apis/{api_version}", f"read the schema of {kind}")
    except NotFoundError:
        raise UnknownError(f"the cluster publishes no schema for {kind}") from None
    schemas = dig(document, ("components", "schemas"), {}).values()
    return next(
        (own for own in schemas if dig(own, ("x-kubernetes-group-version-kind", 0, "kind")) == kind), None
    )


def _field(schema: Json | None, *path: str) -> Json | None:
    found: Json | None = dig(schema, [step for name in path for step in ("properties", name)])
    return found
