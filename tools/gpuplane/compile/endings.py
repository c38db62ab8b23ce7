"""Replaces the defaults of Kubernetes and its operators under which pods keep GPUs that Kueue no longer counts."""

from gpuplane.model.catalogue import Kind
from gpuplane.model.pods import pod_templates
from gpuplane.model.values import Json, dig, ensure

_KUBEFLOW = "kubeflow.org"
_WITH_JOBS = ("batch", "jobset.x-k8s.io", "trainer.kubeflow.org")
"""The groups whose kinds have each pod template in the spec of a Job."""


def end_pods_with_quota(body: Json, kind: Kind) -> None:
    """Makes an object's pods end with its quota. The policy `lingering-pods` refuses one that asks for otherwise."""
    if kind.group == _KUBEFLOW and kind.pods:
        # By default the workers of a finished run go on. See `setDefaultsRunPolicy` in the MPI operator's
        # pkg/apis/kubeflow/v2beta1/default.go, and `SetDefaults_PyTorchJob` in the training operator.
        ensure(body, "spec", "runPolicy").setdefault("cleanPodPolicy", "Running")
    for _, path, _ in pod_templates(body, kind) if kind.group in _WITH_JOBS else ():
        # By default a deleted pod is replaced while it still runs, unless the Job has a podFailurePolicy.
        # See `PodReplacementPolicy` in k8s.io/api/batch/v1/types.go.
        job = dig(body, path[:-1])
        if not job.get("podFailurePolicy"):
            job.setdefault("podReplacementPolicy", "Failed")
