"""Renders the settings with which NVIDIA's GPU Operator cuts GPUs into slices."""

from collections.abc import Sequence

from gpuplane.compile.monitoring.metrics import ADDON as MONITORING
from gpuplane.compile.objects import config_map, new_object
from gpuplane.model import labels
from gpuplane.model.clouds.distributions import gpu_operator_namespace
from gpuplane.model.hardware import Hardware, Slice
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json

_DEVICE_PLUGIN, _MIG = "gpuplane-device-plugin", "gpuplane-mig"


def gpu_operator_objects(cluster: Cluster, present: Sequence[Hardware]) -> tuple[list[Json], list[Json]]:
    """Returns the ConfigMaps, whose entries nodes pick by label, and the ClusterPolicy patch that names them."""
    pools: dict[str, list[Slice]] = {}
    for cut in filter(None, (hardware.cut for hardware in present)):
        pools.setdefault(f"gpuplane.{cut.of}", []).append(cut)
    if not pools:
        return [], []
    namespace = gpu_operator_namespace(cluster)
    plugin = {"default": {"version": "v1"}} | {name: _device_plugin(cuts) for name, cuts in pools.items()}
    maps = [config_map(_DEVICE_PLUGIN, namespace, plugin)]
    policy: Json = {"devicePlugin": {"config": {"name": _DEVICE_PLUGIN, "default": "default"}}}
    layouts = {
        name: [{"devices": "all", "mig-enabled": True, "mig-devices": {c.profile: c.per_gpu for c in cuts}}]
        for name, cuts in pools.items()
        if cuts[0].profile
    }
    if layouts:
        # The operator gives this layout to every node that names none.
        layouts["all-disabled"] = [{"devices": "all", "mig-enabled": False}]
        maps.append(config_map(_MIG, namespace, {"config.yaml": {"version": "v1", "mig-configs": layouts}}))
        policy |= {"mig": {"strategy": "mixed"}, "migManager": {"config": {"name": _MIG}}}
    if MONITORING in cluster.addons and any(cut.sharing for cuts in pools.values() for cut in cuts):
        policy["dcgmExporter"] = _exporter(present)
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


def _exporter(present: Sequence[Hardware]) -> Json:
    """Returns the settings with which the DCGM exporter names the pods on shared GPUs.

    See internal/pkg/transformation/kubernetes.go in NVIDIA/dcgm-exporter. It skips renamed resources that it is not
    told of. With virtual GPUs it skips claims, whose hours nothing else counts, and it reports each pod's own
    processes: as idle, unless it can see them and read the pods' ids.
    """
    shared = {hardware.resource or "" for hardware in present if hardware.cut and hardware.cut.sharing}
    variables = {"NVIDIA_RESOURCE_NAMES": ",".join(sorted(shared))}
    settings = {"enablePodUID": True}
    if any(hardware.device_class for hardware in present):
        variables["KUBERNETES_ENABLE_DRA"] = "true"
    else:
        variables["KUBERNETES_VIRTUAL_GPUS"] = "true"
        settings["hostPID"] = True
    return settings | {"env": [{"name": name, "value": value} for name, value in variables.items()]}
