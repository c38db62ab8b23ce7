"""Renders the settings of Kueue, the GPU Operator and Prometheus."""

from collections.abc import Iterator, Sequence

from gpuplane.compile.addons.gpu_operator import gpu_operator_objects
from gpuplane.compile.monitoring import metrics
from gpuplane.compile.monitoring.objects import monitoring_objects
from gpuplane.compile.objects import config_map
from gpuplane.model import labels, quantities
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.clouds.distributions import kueue_namespace
from gpuplane.model.hardware import Hardware
from gpuplane.model.manifests import Manifest, admin_folder, shared_folder
from gpuplane.model.platform import Cluster, Environment, Platform
from gpuplane.model.values import Json, ensure

# Our configuration replaces Kueue's config/components/manager/controller_manager_config.yaml. Without these
# numbers from it, the controller works on one object at a time.
_CONCURRENCY = {
    "Job.batch": 5,
    "Pod": 5,
    "Workload.kueue.x-k8s.io": 10,
    "LocalQueue.kueue.x-k8s.io": 5,
    "ClusterQueue.kueue.x-k8s.io": 5,
}
_LONGEST_BACKOFF = 600
"""The most seconds that a Job waits to replace a pod. See Kubernetes' pkg/controller/job/job_controller.go."""
_REQUEUING = {"backoffLimitCount": 20, "backoffMaxSeconds": 4 * 3600}
"""Kueue gives up on pods that never start. The pauses add up to over two days, so that work outlasts an outage."""


def operator_manifests(
    env: Environment, cluster: Cluster, platform: Platform, catalogue: Catalogue
) -> Iterator[Manifest]:
    """Yields a cluster's settings. A cluster has one of each operator, so only one environment renders them."""
    if env.name != (cluster.settings_from or platform.last_of(platform.users_of(cluster))):
        return
    present = [platform.hardware[name] for name in cluster.nodes]
    admin, shared = admin_folder(cluster.name), shared_folder(cluster.name)
    grace = platform.settings.max_grace_period if platform.settings else 0
    files = {f"{admin}/kueue.yaml": _kueue(cluster, present, catalogue, grace)}
    files[f"{shared}/monitoring.yaml"] = monitoring_objects(cluster, present, platform.tenants.values())
    maps, policy = gpu_operator_objects(cluster, present)
    files |= {f"{shared}/gpu-operator.yaml": maps, f"{admin}/gpu-operator.yaml": policy}
    for path, objects in files.items():
        for body in objects:
            ensure(body, "metadata", "labels").update(labels.for_environment(env.name))
        if objects:
            yield Manifest(env.name, cluster.name, path, objects, cluster.origin)


def _kueue(cluster: Cluster, present: Sequence[Hardware], catalogue: Catalogue, grace: int) -> list[Json]:
    """Returns Kueue's ConfigMap, if the cluster has Kueue settings, device classes, queued add-ons or Prometheus."""
    kinds = [kind for kind in catalogue.kinds.values() if kind.is_offered_by(cluster)]
    classes: dict[str, set[str]] = {}
    for hardware in present:
        if hardware.resource and hardware.device_class:
            classes.setdefault(hardware.resource, set()).add(hardware.device_class)
    monitored = metrics.ADDON in cluster.addons
    needed = classes or monitored or any(kind.addon and kind.integration for kind in kinds)
    if cluster.kueue is None and not needed:
        return []
    written = cluster.kueue or {}
    configuration: Json = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "leaderElection": {"leaderElect": True},
        "controller": {"groupKindConcurrency": _CONCURRENCY},
        "clientConnection": {"qps": 300, "burst": 500},
        "integrations": {"frameworks": sorted({"pod", *filter(None, (kind.integration for kind in kinds))})},
        "waitForPodsReady": _wait_for_pods(cluster.pods_ready_timeout, grace),
    }
    if monitored:
        configuration["metrics"] = {"enableClusterQueueResources": True}
    if written.get("fairSharing"):
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        configuration["fairSharing"] = {"preemptionStrategies": strategies}
    if classes:
        mappings = [{"name": name, "deviceClassNames": sorted(classes[name])} for name in sorted(classes)]
        configuration["resources"] = {"deviceClassMappings": mappings}
    files = {"controller_manager_config.yaml": configuration}
    return [config_map("kueue-manager-config", kueue_namespace(cluster), files)]


def _wait_for_pods(timeout: str, grace: int) -> Json:
    """Returns how long Kueue waits for pods. Every version that serves v1beta2 knows these fields.

    A run is not ready from the moment that one pod is told to end. That pod has its grace period, the Job then pauses,
    and only then does the next pod begin to start. By default Kueue allows one `timeout` for all three.
    """
    recovery = grace + _LONGEST_BACKOFF + quantities.seconds(timeout)
    return {
        "timeout": timeout,
        "recoveryTimeout": f"{recovery}s",
        "blockAdmission": False,
        "requeuingStrategy": _REQUEUING,
    }
