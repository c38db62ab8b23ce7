"""Fits what is rendered to OpenShift, whose own operators hold Kueue's settings and add to our objects."""

from dataclasses import replace

import yaml

from gpuplane.compile.objects import new_object
from gpuplane.compile.stamp import SERVICE_ACCOUNT
from gpuplane.model.clouds.distributions import LONGEST_WAIT, OPENSHIFT, has_red_hat_kueue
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
_LONGEST_PAUSE = 7200
_TIMEOUTS = {"timeout": "timeoutSeconds", "recoveryTimeout": "recoveryTimeoutSeconds"}


def added_pull_secret() -> Json:
    """Returns Argo CD's `ignoreDifferences` entry for the pull Secret that OpenShift adds to each service account."""
    path = f'.imagePullSecrets[]? | select(.name | startswith("{SERVICE_ACCOUNT}-dockercfg-"))'
    return {"kind": "ServiceAccount", "jqPathExpressions": [path]}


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
        config["gangScheduling"] = {
            "policy": "ByWorkload",
            "byWorkload": _waiting(configuration["waitForPodsReady"]),
        }
    if "fairSharing" in configuration:
        config["preemption"] = {"preemptionPolicy": "FairSharing"}
    if mappings := dig(configuration, ("resources", "deviceClassMappings")):
        config["resources"] = {"deviceClassMappings": mappings}
    return config


def _waiting(wanted: Json) -> Json:
    """Returns Kueue's `waitForPodsReady` in the operator's words, and within its limits."""
    result: Json = {"admission": "Parallel"}
    result |= {
        field: min(seconds(wanted[name]), LONGEST_WAIT) for name, field in _TIMEOUTS.items() if name in wanted
    }
    if requeuing := wanted.get("requeuingStrategy"):
        result["requeuingStrategy"] = {
            "retryLimit": requeuing["backoffLimitCount"],
            # The operator's rule that compares these two fails unless both are there.
            "backoffBaseSeconds": requeuing.get("backoffBaseSeconds", 60),
            "backoffMaxSeconds": min(requeuing["backoffMaxSeconds"], _LONGEST_PAUSE),
        }
    return result
