"""Renders the settings of Kueue, the GPU Operator and Prometheus."""

from collections.abc import Iterator, Sequence

import yaml

from gpuplane.compile.monitoring import metrics
from gpuplane.compile.monitoring.objects import monitoring_objects
from gpuplane.compile.objects import new_object
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.hardware import Hardware, Slice
from gpuplane.model.manifests import Manifest, admin_folder, shared_folder
from gpuplane.model.platform import Cluster, Environment, Platform
from gpuplane.model.values import Json, dig, ensure

_DEVICE_PLUGIN, _MIG = "gpuplane-device-plugin", "gpuplane-mig"
# Our configuration replaces Kueue's config/components/manager/controller_manager_config.yaml. Without these
# numbers from it, the controller works on one object at a time.
_CONCURRENCY = {
    "Job.batch": 5,
    "Pod": 5,
    "Workload.kueue.x-k8s.io": 10,
    "LocalQueue.kueue.x-k8s.io": 5,
    "ClusterQueue.kueue.x-k8s.io": 5,
}


def operator_manifests(
    env: Environment, cluster: Cluster, platform: Platform, catalogue: Catalogue
) -> Iterator[Manifest]:
    """Yields a cluster's settings. A cluster has one of each operator, so only one environment renders them."""
    if env.name != (cluster.settings_from or platform.last_of(platform.users_of(cluster))):
        return
    present = [platform.hardware[name] for name in cluster.nodes]
    pools: dict[str, list[Slice]] = {}
    for cut in filter(None, (hardware.cut for hardware in present)):
        pools.setdefault(f"gpuplane.{cut.of}", []).append(cut)
    admin, shared = admin_folder(cluster.name), shared_folder(cluster.name)
    files = {f"{admin}/kueue.yaml": _kueue(cluster, present, catalogue)}
    files[f"{shared}/monitoring.yaml"] = monitoring_objects(cluster, present, platform.tenants.values())
    if pools:
        maps, policy = _gpu_operator(cluster, pools)
        files |= {f"{shared}/gpu-operator.yaml": maps, f"{admin}/gpu-operator.yaml": policy}
    for path, objects in files.items():
        for body in objects:
            ensure(body, "metadata", "labels").update(labels.for_environment(env.name))
        if objects:
            yield Manifest(env.name, cluster.name, path, objects, cluster.origin)


def _kueue(cluster: Cluster, present: Sequence[Hardware], catalogue: Catalogue) -> list[Json]:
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
        "waitForPodsReady": {"timeout": cluster.pods_ready_timeout, "blockAdmission": False},
    }
    if monitored:
        configuration["metrics"] = {"enableClusterQueueResources": True}
    if written.get("fairSharing"):
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        configuration["fairSharing"] = {"preemptionStrategies": strategies}
    if classes:
        mappings = [{"name": name, "deviceClassNames": sorted(classes[name])} for name in sorted(classes)]
        configuration["resources"] = {"deviceClassMappings": mappings}
    namespace = written.get("namespace", "kueue-system")
    return [_config_map("kueue-manager-config", namespace, {"controller_manager_config.yaml": configuration})]


def _gpu_operator(cluster: Cluster, pools: dict[str, list[Slice]]) -> tuple[list[Json], list[Json]]:
    """Returns the ConfigMaps, whose entries nodes pick by label, and the ClusterPolicy patch that names them."""
    namespace = dig(cluster.addons, ("gpu-operator", "namespace"), "gpu-operator")
    plugin = {"default": {"version": "v1"}} | {name: _device_plugin(cuts) for name, cuts in pools.items()}
    maps = [_config_map(_DEVICE_PLUGIN, namespace, plugin)]
    policy: Json = {"devicePlugin": {"config": {"name": _DEVICE_PLUGIN, "default": "default"}}}
    layouts = {
        name: [{"devices": "all", "mig-enabled": True, "mig-devices": {c.profile: c.per_gpu for c in cuts}}]
        for name, cuts in pools.items()
        if cuts[0].profile
    }
    if layouts:
        # The operator gives this layout to every node that names none.
        layouts["all-disabled"] = [{"devices": "all", "mig-enabled": False}]
        maps.append(_config_map(_MIG, namespace, {"config.yaml": {"version": "v1", "mig-configs": layouts}}))
        policy |= {"mig": {"strategy": "mixed"}, "migManager": {"config": {"name": _MIG}}}
    for body in maps:
        # The operator's pods mount them, and could not restart without them.
        body["metadata"]["annotations"] = labels.KEEP
    return maps, [new_object("nvidia.com/v1", "ClusterPolicy", "cluster-policy", spec=policy)]


def _device_plugin(cuts: Sequence[Slice]) -> Json:
    """Returns the device plugin's configuration for nodes with these slices."""
    config: Json = {"version": "v1"} | ({"flags": {"migStrategy": "mixed"}} if cuts[0].profile else {})
    if shared := [cut for cut in cuts if cut.sharing]:
        resources = [{"name": cut.device, "replicas": cut.replicas} for cut in shared]
        # Renamed, so that a pod which asks for a whole GPU can never be given a slice.
        method = {"renameByDefault": True, "failRequestsGreaterThanOne": True, "resources": resources}
        config["sharing"] = {shared[0].sharing: method}
    return config


def _config_map(name: str, namespace: str, files: dict[str, Json]) -> Json:
    data = {key: yaml.safe_dump(content, sort_keys=False) for key, content in files.items()}
    return new_object("v1", "ConfigMap", name, namespace, data=data)
