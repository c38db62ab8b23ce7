"""Rewrites the administrator's files for OpenShift, where operators from its catalogue own the settings."""

from dataclasses import replace

import yaml

from gpuplane.compile.objects import new_object
from gpuplane.model.clouds.distributions import OPENSHIFT, has_red_hat_kueue
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster
from gpuplane.model.quantities import seconds
from gpuplane.model.values import Json, dig

KUEUE_SETTINGS = "Kueue"
"""The kind through which Red Hat's operator configures Kueue. It reverts any change to Kueue's own ConfigMap."""
_FRAMEWORKS = {
    "batch/job": "BatchJob",
    "deployment": "Deployment",
    "jobset.x-k8s.io/jobset": "JobSet",
    "kubeflow.org/jaxjob": "JaxJob",
    "kubeflow.org/mpijob": "MPIJob",
    "kubeflow.org/paddlejob": "PaddleJob",
    "kubeflow.org/pytorchjob": "PyTorchJob",
    "kubeflow.org/tfjob": "TFJob",
    "kubeflow.org/xgboostjob": "XGBoostJob",
    "leaderworkerset.x-k8s.io/leaderworkerset": "LeaderWorkerSet",
    "pod": "Pod",
    "ray.io/raycluster": "RayCluster",
    "ray.io/rayjob": "RayJob",
    "ray.io/rayservice": "RayService",
    "sparkoperator.k8s.io/sparkapplication": "SparkApplication",
    "statefulset": "StatefulSet",
    "trainer.kubeflow.org/trainjob": "TrainJob",
    "workload.codeflare.dev/appwrapper": "AppWrapper",
}
_TIMEOUTS = {"timeout": "timeoutSeconds", "recoveryTimeout": "recoveryTimeoutSeconds"}


def for_openshift(manifest: Manifest, cluster: Cluster) -> Manifest:
    """Returns a file of operators' settings as an OpenShift cluster needs it. Other clusters' files do not change."""
    if cluster.distribution != OPENSHIFT:
        return manifest
    return replace(manifest, objects=[_rewritten(body, cluster) for body in manifest.objects])


def _rewritten(body: Json, cluster: Cluster) -> Json:
    metadata = body["metadata"]
    if body["kind"] == "ClusterPolicy":
        # See openshift/install-gpu-ocp.rst in NVIDIA/cloud-native-docs.
        return body | {"metadata": metadata | {"name": "gpu-cluster-policy"}}
    if metadata["name"] == "kueue-manager-config" and has_red_hat_kueue(cluster):
        [text] = body["data"].values()
        spec = {"managementState": "Managed", "config": _kueue_config(yaml.safe_load(text), cluster)}
        return new_object(
            "kueue.openshift.io/v1", KUEUE_SETTINGS, "cluster", labels=metadata["labels"], spec=spec
        )
    return body


def _kueue_config(configuration: Json, cluster: Cluster) -> Json:
    """Returns as much of Kueue's configuration as Red Hat's operator can be told.

    The fields are in pkg/apis/kueueoperator/v1/types.go of openshift/kueue-operator. Its pkg/configmap/configmap.go
    turns them back into Kueue's, and always switches on the metrics that `cost` reads.
    """
    frameworks = [_FRAMEWORKS.get(name, name) for name in configuration["integrations"]["frameworks"]]
    config: Json = {"integrations": {"frameworks": frameworks}}
    # Before 1.5, the operator has no field for the time, and this policy evicts pods after five minutes.
    if dig(cluster.kueue, ("podsReadyTimeout",)):
        waiting = configuration["waitForPodsReady"]
        times = {field: seconds(waiting[name]) for name, field in _TIMEOUTS.items() if name in waiting}
        config["gangScheduling"] = {"policy": "ByWorkload", "byWorkload": {"admission": "Parallel"} | times}
    if "fairSharing" in configuration:
        config["preemption"] = {"preemptionPolicy": "FairSharing"}
    if mappings := dig(configuration, ("resources", "deviceClassMappings")):
        config["resources"] = {"deviceClassMappings": mappings}
    return config
